#include "hierarchy/style-table.h"

#include <math.h>
#include <string.h>

#include "linear/algebra.h"

#define MOST_ROUNDS 2000
#define SETTLED 1e-13 /* the share of the energy by which a round changes the fit */

/* A rank is at the widest gap between eigenvalues, of those that leave little out. Without such a
 * gap it is the least that leaves out next to nothing. */
#define LITTLE 0.05
#define NEXT_TO_NOTHING 0.01
#define LEAST_GAP 10.0
#define ROUNDING 1e-12 /* of floats, as an eigenvalue over the sum of them all */

#define MOST_ALTERNATIONS 200
#define RIDGE 1e-10

/* Tenenbaum and Freeman's vector transpose: [a, b * n] becomes [b, a * n]. */
static EffcodeMatrix64 transpose_vectors(EffcodeMatrix64 matrix, gsize n)
{
    const EffcodeMatrix64 result = effcode_matrix64_new(matrix.columns / n, matrix.rows * n);
    for (gsize a = 0; a < matrix.rows; a++) {
        for (gsize b = 0; b < result.rows; b++)
            memcpy(&EC_AT(result, b, a * n), &EC_AT(matrix, a, b * n), n * sizeof(double));
    }
    return result;
}

/* The product, with its vectors transposed. */
static EffcodeMatrix64 apply(EffcodeMatrix64 factor, EffcodeMatrix64 table, gsize n)
{
    g_auto(EffcodeMatrix64) product = ec_product(factor, table);
    return transpose_vectors(product, n);
}

/* The first left singular vectors, as rows. `squares`, one for each row of the matrix, gets the
 * squared singular values. */
static EffcodeMatrix64 find_axes(EffcodeMatrix64 matrix, gsize count, double *squares)
{
    g_auto(EffcodeMatrix64) moments = ec_product_transposed(matrix, matrix);
    g_auto(EffcodeMatrix64) vectors = ec_eigenvectors(moments, squares);
    return effcode_matrix64_duplicate(effcode_matrix64_rows(vectors, 0, count));
}

/* Ranks */

/* A table by styles or by contents. */
typedef struct {
    EffcodeMatrix64 cells; /* [rows, columns * n] */
    const guint8 *is_seen;
    gsize row_step; /* in that */
    gsize column_step;
    gsize n;
} Side;

static gboolean has_cell(const Side *side, gsize row, gsize column)
{
    return side->is_seen[row * side->row_step + column * side->column_step];
}

/* The rows of the fullest column, with zeros for the columns that lack any of them. */
static EffcodeMatrix64 cut_complete_part(const Side *side)
{
    const gsize n_columns = side->cells.columns / side->n;
    gsize fullest = 0, n_rows = 0;
    for (gsize c = 0; c < n_columns; c++) {
        gsize count = 0;
        for (gsize r = 0; r < side->cells.rows; r++)
            count += has_cell(side, r, c);
        fullest = count > n_rows ? c : fullest;
        n_rows = MAX(count, n_rows);
    }
    const EffcodeMatrix64 part = effcode_matrix64_new(n_rows, side->cells.columns);
    for (gsize c = 0; c < n_columns; c++) {
        gboolean is_complete = TRUE;
        for (gsize r = 0; r < side->cells.rows; r++)
            is_complete &= has_cell(side, r, c) || !has_cell(side, r, fullest);
        for (gsize r = 0, row = 0; is_complete && r < side->cells.rows; r++) {
            if (has_cell(side, r, fullest))
                memcpy(&EC_AT(part, row++, c * side->n), &EC_AT(side->cells, r, c * side->n),
                       side->n * sizeof(double));
        }
    }
    return part;
}

static gsize choose_rank(const Side *side)
{
    g_auto(EffcodeMatrix64) part = cut_complete_part(side);
    g_autofree double *squares = g_new(double, part.rows);
    g_auto(EffcodeMatrix64) axes G_GNUC_UNUSED = find_axes(part, 1, squares);
    const double total = ec_inner(part, part);
    double left = total, widest = LEAST_GAP;
    gsize at_gap = 0, enough = part.rows;
    for (gsize rank = 1; rank < part.rows; rank++) {
        left -= squares[rank - 1];
        const double gap = squares[rank - 1] / fmax(squares[rank], ROUNDING * total);
        if (left <= LITTLE * total && gap > widest) {
            widest = gap;
            at_gap = rank;
        }
        if (left <= NEXT_TO_NOTHING * total)
            enough = MIN(rank, enough);
    }
    return at_gap > 0 ? at_gap : enough;
}

/* The fit */

/* Gives each missing cell the mean of its content. */
static void guess_missing(EcStyleTable table, gsize n)
{
    g_auto(EffcodeMatrix64) sum = effcode_matrix64_new(1, n);
    for (gsize c = 0; c < table.n_contents; c++) {
        const EffcodeMatrix64 column = effcode_matrix64_columns(table.cells, c * n, n);
        double count = 0;
        ec_scale(sum, 0);
        for (gsize s = 0; s < column.rows; s++) {
            const guint8 is_seen = table.is_seen[s * table.n_contents + c];
            ec_add_scaled(sum, is_seen, effcode_matrix64_rows(column, s, 1));
            count += is_seen;
        }
        ec_scale(sum, 1 / count);
        for (gsize s = 0; s < column.rows; s++) {
            if (!table.is_seen[s * table.n_contents + c])
                effcode_matrix64_copy(effcode_matrix64_rows(column, s, 1), sum);
        }
    }
}

/* Puts the fit in the missing cells. Returns the squares by which they moved, and gives those by
 * which it misses the others. */
static double impute(EcStyleTable table, const EcStyleFit *fit, gsize n, double *error)
{
    g_auto(EffcodeMatrix64) by_style = apply(fit->contents, fit->weights, n);
    g_auto(EffcodeMatrix64) rebuilt = ec_product(fit->styles, by_style);
    double moved = 0;
    *error = 0;
    for (gsize s = 0; s < rebuilt.rows; s++) {
        for (gsize c = 0; c < table.n_contents; c++) {
            double *cell = &EC_AT(table.cells, s, c * n);
            const double *fitted = &EC_AT(rebuilt, s, c * n);
            double squares = 0;
            for (gsize k = 0; k < n; k++)
                squares += (cell[k] - fitted[k]) * (cell[k] - fitted[k]);
            if (table.is_seen[s * table.n_contents + c]) {
                *error += squares;
            } else {
                moved += squares;
                memcpy(cell, fitted, n * sizeof(double));
            }
        }
    }
    return moved;
}

/* One round: the contents' axes by an SVD with the styles' held, and then the reverse. */
static void alternate(EcStyleFit *fit, EffcodeMatrix64 cells, gsize n)
{
    g_autofree double *squares = g_new(double, MAX(fit->styles.rows, fit->contents.rows));
    g_auto(EffcodeMatrix64) style_axes = ec_transposed(fit->styles);
    g_auto(EffcodeMatrix64) by_content = apply(style_axes, cells, n);
    g_auto(EffcodeMatrix64) content_axes = find_axes(by_content, fit->contents.columns, squares);
    g_auto(EffcodeMatrix64) turned = transpose_vectors(cells, n);
    g_auto(EffcodeMatrix64) by_style = apply(content_axes, turned, n);
    ec_replace(&style_axes, find_axes(by_style, fit->styles.columns, squares));
    ec_replace(&fit->weights, apply(style_axes, by_style, n));
    ec_replace(&fit->styles, ec_transposed(style_axes));
    ec_replace(&fit->contents, ec_transposed(content_axes));
}

EcStyleFit ec_fit_styles(EcStyleTable table, gsize style_rank, gsize content_rank)
{
    const gsize n = table.cells.columns / table.n_contents;
    if (style_rank == 0)
        style_rank = choose_rank(&(Side){table.cells, table.is_seen, table.n_contents, 1, n});
    if (content_rank == 0) {
        g_auto(EffcodeMatrix64) turned = transpose_vectors(table.cells, n);
        content_rank = choose_rank(&(Side){turned, table.is_seen, 1, table.n_contents, n});
    }
    const double energy = fmax(ec_inner(table.cells, table.cells), G_MINDOUBLE);
    guess_missing(table, n);
    g_autofree double *squares = g_new(double, table.cells.rows);
    g_auto(EffcodeMatrix64) axes =
        find_axes(table.cells, MIN(style_rank, table.cells.rows), squares);
    EcStyleFit fit = {
        .styles = ec_transposed(axes),
        .contents = effcode_matrix64_new(table.n_contents, MIN(content_rank, table.n_contents)),
    };
    double error = INFINITY;
    for (guint round = 0; round < MOST_ROUNDS && !fit.has_converged; round++) {
        const double before = error;
        alternate(&fit, table.cells, n);
        const double moved = impute(table, &fit, n, &error);
        /* What noise leaves uncertain need not be settled to the last digit. */
        fit.has_converged = moved + fabs(before - error) <= SETTLED * energy + 1e-6 * error;
    }
    fit.error = error / energy;
    return fit;
}

void ec_style_fit_clear(EcStyleFit *self)
{
    effcode_matrix64_clear(&self->styles);
    effcode_matrix64_clear(&self->contents);
    effcode_matrix64_clear(&self->weights);
}

/* New samples */

struct EcStyleParser {
    const EcStyleFit *fit;
    gsize n;                  /* dimensions */
    EffcodeMatrix64 by_style; /* the weights, [style rank, content rank * dimensions] */
};

EcStyleParser *ec_style_parser_new(const EcStyleFit *fit)
{
    EcStyleParser *self = g_new(EcStyleParser, 1);
    const gsize n = fit->weights.columns / fit->styles.columns;
    *self = (EcStyleParser){fit, n, transpose_vectors(fit->weights, n)};
    return self;
}

void ec_style_parser_free(EcStyleParser *self)
{
    effcode_matrix64_clear(&self->by_style);
    g_free(self);
}

/* The best vector for one factor with the other `held`. Gives the energy that they explain. */
static EffcodeMatrix64 solve(EffcodeMatrix64 sample, EffcodeMatrix64 held, EffcodeMatrix64 weights,
                             double *explained)
{
    g_auto(EffcodeMatrix64) row = ec_product(held, weights);
    const EffcodeMatrix64 basis = {row.data, row.columns / sample.columns, sample.columns,
                                   sample.columns};
    g_auto(EffcodeMatrix64) gram = ec_product_transposed(basis, basis);
    g_auto(EffcodeMatrix64) products = ec_product_transposed(sample, basis);
    ec_add_to_diagonal(gram, RIDGE * ec_trace(gram));
    const EffcodeMatrix64 solution = ec_divided(products, gram);
    *explained = ec_inner(solution, products);
    return solution;
}

static void store(EffcodeMatrix to, EffcodeMatrix64 from)
{
    for (gsize i = 0; i < from.columns; i++)
        to.data[i] = (float)CLAMP(from.data[i], -G_MAXFLOAT, G_MAXFLOAT);
}

/* It starts from the known style that fits best. Only the product of x and y is fixed, so y keeps
 * the length of that style. */
void ec_style_parser_run(const EcStyleParser *self, EffcodeMatrix sample, EffcodeMatrix content,
                         EffcodeMatrix style)
{
    const EcStyleFit *fit = self->fit;
    g_auto(EffcodeMatrix64) z = effcode_matrix64_from_floats(sample);
    g_auto(EffcodeMatrix64) x = {0};
    gsize best = 0;
    double most = 0, explained = 0;
    for (gsize s = 0; s < fit->styles.rows; s++) {
        ec_replace(&x,
                   solve(z, effcode_matrix64_rows(fit->styles, s, 1), self->by_style, &explained));
        best = explained > most ? s : best;
        most = fmax(explained, most);
    }
    g_auto(EffcodeMatrix64) y =
        effcode_matrix64_duplicate(effcode_matrix64_rows(fit->styles, best, 1));
    const double length = sqrt(ec_inner(y, y));
    ec_replace(&x, solve(z, y, self->by_style, &explained));
    double before = 0;
    for (guint i = 0; i < MOST_ALTERNATIONS && explained > before * (1 + RIDGE); i++) {
        before = explained;
        ec_replace(&y, solve(z, x, fit->weights, &explained));
        ec_normalise_rows(y);
        ec_scale(y, length);
        ec_replace(&x, solve(z, y, self->by_style, &explained));
    }
    store(content, x);
    store(style, y);
}
