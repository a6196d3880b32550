#include "scene/generator.h"

#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/pages.h"
#include "stats/products.h"

/* Weights are picked from so many draws and their negatives, which is far faster than drawing each.
 */
#define POOL_BITS 16
#define POOL_SIZE (1U << POOL_BITS)
#define TILES_AT_A_TIME 256

/* [count][frames][rows][columns][colours] */
typedef struct {
    gsize count, frames, rows, columns, colours;
} Sizes;

struct EcGenerator {
    GRand *rand;
    float *pool;

    EffcodeModel *model;
    Sizes sizes;
    EffcodeMatrix functions; /* [count, frames * rows * columns], which give unit variance */

    EffcodeMatrix image;
    gsize n_along;       /* tiles */
    EffcodeMatrix tiles; /* [tiles, frames * rows * columns]: this frame and those to come */
    guint32 *picks;      /* [tiles, count] */
};

static const float *find_functions(const EffcodeModel *model, Sizes *sizes)
{
    const gsize any = EFFCODE_ANY_SIZE;
    const EffcodeShape three = EFFCODE_SHAPE(any, any, any),
                       four = EFFCODE_SHAPE(any, any, any, any);
    const EffcodeTensor *tensor = effcode_model_get_tensor(model, "dictionary", four, NULL);
    const gsize *n = NULL;
    if (tensor != NULL) {
        n = tensor->shape.sizes;
        *sizes = (Sizes){n[0], n[1], n[2], n[3], 1};
    } else if ((tensor = effcode_model_get_tensor(model, "basis", three, NULL)) != NULL ||
               (tensor = effcode_model_get_tensor(model, "basis", four, NULL)) != NULL) {
        n = tensor->shape.sizes;
        *sizes = (Sizes){n[0], 1, n[1], n[2], tensor->shape.rank == 4 ? n[3] : 1};
    }
    return tensor != NULL ? tensor->data : NULL;
}

gboolean ec_generator_accepts(const EffcodeModel *model)
{
    Sizes sizes;
    return model != NULL && find_functions(model, &sizes) != NULL;
}

double ec_generator_count_floats(const EffcodeModel *model, gsize rows, gsize columns)
{
    Sizes sizes;
    if (find_functions(model, &sizes) == NULL)
        return 0;
    const gsize n_tiles = ((rows - 1) / sizes.rows + 1) * ((columns - 1) / sizes.columns + 1);
    const gsize length =
        ec_round_up(sizes.frames * sizes.rows * sizes.columns, EC_ALIGNMENT / sizeof(float));
    return (double)n_tiles * (double)(length + sizes.count) + (double)length * (double)sizes.count;
}

static void scale_to_energy(float *values, gsize n, double energy)
{
    double sum = 0;
    for (gsize i = 0; i < n; i++)
        sum += (double)values[i] * values[i];
    for (gsize i = 0; i < n && sum > 0; i++)
        values[i] = (float)(values[i] * sqrt(energy / sum));
}

EcGenerator *ec_generator_new(double shape, GRand *rand)
{
    EcGenerator *self = g_new0(EcGenerator, 1);
    self->rand = rand;
    self->pool = g_new(float, POOL_SIZE);
    for (gsize i = 0; i < POOL_SIZE; i += 2) {
        self->pool[i] = (float)effcode_random_generalised_gaussian(rand, shape);
        self->pool[i + 1] = -self->pool[i];
    }
    scale_to_energy(self->pool, POOL_SIZE, POOL_SIZE);
    return self;
}

void ec_generator_free(EcGenerator *self)
{
    g_clear_pointer(&self->model, effcode_model_unref);
    effcode_matrix_clear(&self->functions);
    effcode_matrix_clear(&self->tiles);
    g_free(self->picks);
    g_free(self->pool);
    g_free(self);
}

/* The variance of each function's weight, or NULL if the model has measured none. */
static const float *find_variances(const EffcodeModel *model, gsize count)
{
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(model, "variances", EFFCODE_SHAPE(count), NULL);
    return tensor != NULL && tensor->data[0] > 0 ? tensor->data : NULL;
}

/* Takes the functions in grey, each at its weight's deviation. Returns whether their sizes have
 * changed. */
static gboolean take_model(EcGenerator *self, const EffcodeModel *model)
{
    const Sizes old = self->sizes;
    const float *from = find_functions(model, &self->sizes);
    g_return_val_if_fail(from != NULL, FALSE);
    const Sizes sizes = self->sizes;
    const gsize length = sizes.frames * sizes.rows * sizes.columns;
    g_autofree float *grey = g_new0(float, sizes.count *length);
    const float *variances = find_variances(model, sizes.count);
    for (gsize i = 0; i < sizes.count * length; i++) {
        const float deviation = variances != NULL ? sqrtf(fmaxf(variances[i / length], 0)) : 1;
        for (gsize c = 0; c < sizes.colours; c++)
            grey[i] += deviation * *from++ / (float)sizes.colours;
    }
    scale_to_energy(grey, sizes.count * length, (double)(sizes.rows * sizes.columns));

    g_clear_pointer(&self->model, effcode_model_unref);
    effcode_matrix_clear(&self->functions);
    self->model = effcode_model_ref(model);
    self->functions = ec_matrix_reserve(sizes.count, length);
    effcode_matrix_copy(self->functions, (EffcodeMatrix){grey, sizes.count, length, length});
    return memcmp(&old, &sizes, sizeof old) != 0;
}

/* Puts a tile's present frame in the image, and moves the others up. */
static void emit_tile(const EcGenerator *self, gsize index)
{
    const Sizes sizes = self->sizes;
    const gsize top = index / self->n_along * sizes.rows,
                left = index % self->n_along * sizes.columns;
    const EffcodeMatrix tile = {effcode_matrix_row(self->tiles, index),
                                MIN(sizes.rows, self->image.rows - top),
                                MIN(sizes.columns, self->image.columns - left), sizes.columns};
    const gsize area = sizes.rows * sizes.columns, rest = self->tiles.columns - area;
    effcode_matrix_copy(effcode_matrix_columns(effcode_matrix_rows(self->image, top, tile.rows),
                                               left, tile.columns),
                        tile);
    memmove(tile.data, tile.data + area, rest * sizeof(float));
    memset(tile.data + rest, 0, area * sizeof(float));
}

static void draw_tiles(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const EcGenerator *self = job;
    g_auto(EffcodeMatrix) weights = ec_matrix_reserve(count, self->sizes.count);
    for (gsize tile = 0; tile < count; tile++) {
        const guint32 *picks = self->picks + (first + tile) * weights.columns;
        for (gsize k = 0; k < weights.columns; k++)
            effcode_matrix_row(weights, tile)[k] = self->pool[picks[k] >> (32 - POOL_BITS)];
    }
    ec_multiply(effcode_matrix_rows(self->tiles, first, count), weights, self->functions,
                EC_ACCUMULATE);
    for (gsize tile = first; tile < first + count; tile++)
        emit_tile(self, tile);
}

void ec_generator_draw(EcGenerator *self, EffcodeMatrix image, const EffcodeModel *model,
                       gboolean is_break, EcWorkers *workers)
{
    is_break |= model != self->model && take_model(self, model);
    is_break |= image.rows != self->image.rows || image.columns != self->image.columns;
    self->image = image;
    if (is_break) {
        self->n_along = (image.columns - 1) / self->sizes.columns + 1;
        const gsize n_tiles = ((image.rows - 1) / self->sizes.rows + 1) * self->n_along;
        effcode_matrix_clear(&self->tiles);
        self->tiles = effcode_matrix_new(n_tiles, self->functions.columns);
        self->picks = g_renew(guint32, self->picks, n_tiles * self->sizes.count);
    }
    /* A first frame holds what began in those before it. */
    for (gsize t = is_break ? self->sizes.frames : 1; t > 0; t--) {
        effcode_random_fill_bits(self->rand, self->picks, self->tiles.rows * self->sizes.count);
        ec_workers_run_spans(workers, draw_tiles, self, self->tiles.rows, TILES_AT_A_TIME);
    }
}
