/* What the bases of patches look like: PCA and the DCT, the axes of colour, ZCA, and ICA. */
#include <math.h>

#include "draw/gabor-fit.h"
#include "draw/panels/basis.h"
#include "experiments/table.h"

#define MOST_SIZE 12
#define COLOUR_SIZE 6
#define MOSAIC_HEIGHT 396
/* A filter is oriented if this share of its power is near one orientation, where chance is 0.3, and
 * localised if this share of its energy is in the quarter of the patch around its centre. */
#define MOSTLY 0.6

static void show(const Lab *lab, const char *title, const char *caption, EffcodeMatrix64 rows,
                 EffcodePatchShape shape)
{
    ec_draw_patches(lab->cr, ec_page_add(lab->page, title, caption, 1.0 / 3, MOSAIC_HEIGHT), rows,
                    shape);
}

static double dot(EffcodeMatrix64 a, gsize row_a, EffcodeMatrix64 b, gsize row_b)
{
    double sum = 0;
    for (gsize i = 0; i < a.columns; i++)
        sum += effcode_matrix64_row(a, row_a)[i] * effcode_matrix64_row(b, row_b)[i];
    return sum;
}

/* The coding gain is the arithmetic mean of the variances over their geometric mean. */
static void note_likeness(const Lab *lab, const EffcodeBasis *pca, const EffcodeBasis *dct)
{
    const gsize n = pca->filters.rows, n_first = n / 4;
    double overlap = 0, total = 0, of_pca = 0, of_dct = 0;
    for (gsize i = 0; i < n; i++) {
        double variance = 0;
        for (gsize k = 0; k < n; k++) {
            const double share = pow(dot(dct->filters, i, pca->filters, k), 2);
            variance += share * pca->variances.data[k];
            overlap += i < n_first && k < n_first ? share / (double)n_first : 0;
        }
        total += variance / (double)n;
        of_pca += 10 * log10(pca->variances.data[i]) / (double)n;
        of_dct += 10 * log10(variance) / (double)n;
    }
    lab_note(lab, "pca_dct_overlap", overlap);
    lab_note(lab, "pca_gain_db", 10 * log10(total) - of_pca);
    lab_note(lab, "dct_gain_db", 10 * log10(total) - of_dct);
}

static void note_surround(const Lab *lab, const EffcodeBasis *zca, gsize size)
{
    const gsize middle = size / 2 * size + size / 2;
    const double *centre = effcode_matrix64_row(zca->filters, middle) + middle;
    double sum = 0;
    for (gsize i = 0; i < size * size; i++)
        sum += effcode_matrix64_row(zca->filters, middle)[i];
    lab_note(lab, "zca_neighbour",
             (centre[-1] + centre[1] + *(centre - size) + centre[size]) / 4 / *centre);
    lab_note(lab, "zca_surround", sum / *centre - 1);
}

static void note_tuning(const Lab *lab, const char *name, EffcodeMatrix64 rows, gsize size)
{
    g_auto(EffcodeMatrix) filters = effcode_matrix64_to_floats(rows);
    double oriented = 0, localised = 0;
    for (gsize k = 0; k < filters.rows; k++) {
        const float *filter = effcode_matrix_row(filters, k);
        const EcGaborFit fit = ec_fit_gabor(filter, 1, size, size);
        double near = 0;
        for (gsize y = 0; y < size; y++) {
            for (gsize x = 0; x < size; x++) {
                const double radius = hypot((double)x + 0.5 - fit.x, (double)y + 0.5 - fit.y);
                if (G_PI * radius * radius <= (double)filters.columns / 4)
                    near += pow(filter[y * size + x], 2);
            }
        }
        oriented += fit.tuning >= MOSTLY;
        localised += near >= MOSTLY * dot(rows, k, rows, k);
    }
    g_autofree char *first = g_strconcat(name, "_oriented", NULL);
    g_autofree char *second = g_strconcat(name, "_localised", NULL);
    lab_note(lab, first, oriented / (double)filters.rows);
    lab_note(lab, second, localised / (double)filters.rows);
}

static gboolean learn(const Lab *lab, EffcodeBasis *basis, EffcodeBasisMethod method,
                      const EffcodePatches *patches, GError **error)
{
    EffcodeBasisParams params = lab_get_basis_params(lab);
    params.method = method;
    return effcode_basis_learn(basis, &params, patches->shape, patches->training, error);
}

static gboolean study_grey(const Lab *lab, GError **error)
{
    EffcodePatches patches;
    g_autoptr(EffcodePatchSet) set = lab_read_patches(lab, MOST_SIZE, FALSE, &patches, error);
    g_auto(EffcodeBasis) pca = {0}, dct = {0}, zca = {0}, ica = {0};
    if (set == NULL || !learn(lab, &pca, EFFCODE_BASIS_PCA, &patches, error) ||
        !learn(lab, &dct, EFFCODE_BASIS_DCT, &patches, error) ||
        !learn(lab, &zca, EFFCODE_BASIS_ZCA, &patches, error) ||
        !learn(lab, &ica, EFFCODE_BASIS_ICA, &patches, error))
        return FALSE;
    note_likeness(lab, &pca, &dct);
    note_surround(lab, &zca, patches.shape.rows);
    note_tuning(lab, "pca", pca.filters, patches.shape.rows);
    note_tuning(lab, "zca", zca.filters, patches.shape.rows);
    note_tuning(lab, "ica", ica.filters, patches.shape.rows);
    show(lab, "PCA", "the strongest first", pca.filters, patches.shape);
    show(lab, "DCT", "the lowest frequency first", dct.filters, patches.shape);
    show(lab, "ZCA", "filters", zca.filters, patches.shape);
    show(lab, "ICA", "filters", ica.filters, patches.shape);
    show(lab, "ICA", "basis functions", ica.functions, patches.shape);
    return TRUE;
}

static gboolean study_colour(const Lab *lab, GError **error)
{
    static const char *const keys[] = {"colour_first", "colour_second", "colour_third"};
    EffcodePatches patches = {0}, pixels = {0};
    g_autoptr(EffcodePatchSet) set = lab_read_patches(lab, COLOUR_SIZE, TRUE, &patches, error);
    g_autoptr(EffcodePatchSet) points =
        set != NULL ? lab_read_patches(lab, 1, TRUE, &pixels, error) : NULL;
    g_auto(EffcodeBasis) pca = {0}, axes = {0};
    if (points == NULL || !learn(lab, &pca, EFFCODE_BASIS_PCA, &patches, error) ||
        !learn(lab, &axes, EFFCODE_BASIS_PCA, &pixels, error))
        return FALSE;
    for (gsize k = 0; k < MIN(axes.rank, G_N_ELEMENTS(keys)); k++) {
        g_variant_builder_add(lab->results, "{sv}", keys[k],
                              g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE,
                                                        effcode_matrix64_row(axes.filters, k),
                                                        axes.filters.columns, sizeof(double)));
    }
    g_variant_builder_add(lab->results, "{sv}", "colour_variances",
                          g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, axes.variances.data,
                                                    axes.rank, sizeof(double)));
    show(lab, "PCA in colour", NULL, pca.filters, patches.shape);
    return TRUE;
}

static gboolean run(const Lab *lab, GError **error)
{
    return study_grey(lab, error) && study_colour(lab, error);
}

const Experiment bases_experiment = {
    "bases",
    "What linear codes look like",
    "PCA is like the DCT, and in colour it gives luminance and two opponent axes. ZCA gives centre "
    "and surround, and ICA oriented, localised filters.",
    EFFCODE_TRANSFER_LOG,
    24,
    run,
};
