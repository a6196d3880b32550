#include "hierarchy/bilinear.h"

#include <effcode/lasso.h>
#include <effcode/video-whitener.h>
#include <string.h>

#include "kernels/signal.h"
#include "kinds.h"

#define MOST_PATCH_SIZE 64
#define ANY_THREE EFFCODE_SHAPE(EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE)

/* Models */

const EffcodeTensor *ec_find_bilinear_weights(const EffcodeModel *model)
{
    return effcode_model_get_tensor(model, "weights", ANY_THREE, NULL);
}

static const EffcodeTensor *get_canvases(const EffcodeModel *model, gsize *size, gsize *reach,
                                         GError **error)
{
    if (!effcode_model_get_count(model, "patch-size", 1, MOST_PATCH_SIZE, size, error) ||
        !effcode_model_get_count(model, "reach", 1, EFFCODE_MAX_REACH, reach, error))
        return NULL;
    const gsize side = *size + 2 * *reach;
    return effcode_model_get_tensor(model, "dictionary",
                                    EFFCODE_SHAPE(EFFCODE_ANY_SIZE, side, side), error);
}

gboolean effcode_bilinear_get_size(const EffcodeModel *model, EffcodeBilinearSize *size,
                                   GError **error)
{
    if (!ec_model_check_kind(model, ec_bilinear_coder_kind.name, error))
        return FALSE;
    const EffcodeTensor *tensor = ec_find_bilinear_weights(model);
    if (tensor != NULL) {
        const gsize *sizes = tensor->shape.sizes;
        *size = (EffcodeBilinearSize){sizes[0], sizes[1], sizes[2]};
        return TRUE;
    }
    gsize side = 0, reach = 0;
    if ((tensor = get_canvases(model, &side, &reach, error)) == NULL)
        return FALSE;
    *size = (EffcodeBilinearSize){tensor->shape.sizes[0], (2 * reach + 1) * (2 * reach + 1),
                                  side * side};
    return TRUE;
}

static void add_scaled(float *to, const float *from, float gain, gsize n)
{
    if (gain != 0)
        ec_signal_kernels()->mix(to, (EcMixTerm[]){{to, 1}, {from, gain}}, 2, n);
}

/* Allocates the sum over the tensor's first axis, weighted by `what`. */
static float *sum_contents(const EffcodeTensor *tensor, const float *what)
{
    const EffcodeMatrix rows = effcode_tensor_as_matrix(tensor);
    float *sum = g_new0(float, rows.columns);
    for (gsize i = 0; i < rows.rows; i++)
        add_scaled(sum, effcode_matrix_row(rows, i), what[i], rows.columns);
    return sum;
}

void effcode_bilinear_rebuild(const EffcodeModel *model, const float *what, const float *where,
                              float *values)
{
    const EffcodeTensor *tensor = ec_find_bilinear_weights(model);
    if (tensor != NULL) {
        const gsize n_values = tensor->shape.sizes[2];
        g_autofree float *styles = sum_contents(tensor, what);
        memset(values, 0, n_values * sizeof(float));
        for (gsize j = 0; j < tensor->shape.sizes[1]; j++)
            add_scaled(values, styles + j * n_values, where[j], n_values);
        return;
    }
    gsize size = 0, reach = 0;
    tensor = get_canvases(model, &size, &reach, NULL);
    g_return_if_fail(tensor != NULL);
    const gsize n = 2 * reach + 1, side = size + 2 * reach;
    g_autofree float *canvas = sum_contents(tensor, what);
    memset(values, 0, size * size * sizeof(float));
    for (gsize j = 0; j < n * n; j++) {
        const float *window = canvas + (n - 1 - j / n) * side + (n - 1 - j % n);
        for (gsize r = 0; r < size; r++)
            add_scaled(values + r * size, window + r * side, where[j], size);
    }
}

/* The kind */

#define SETTING(...) EC_SETTING(EffcodeBilinearCoderParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(n_atoms, COUNT, "atoms", "Atoms of content"), .least = 1, .most = EFFCODE_MAX_ATOMS,
     .flags = EFFCODE_SETTING_BINDING},
    {SETTING(patch_size, COUNT, "patch-size", "Pixels along a tile"), .least = 1,
     .most = MOST_PATCH_SIZE, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(reach, COUNT, "reach", "Pixels by which the content may move each way"), .least = 1,
     .most = EFFCODE_MAX_REACH, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(lambda, NUMBER, "lambda", "The weight of sparseness against error"), .least = 1e-9,
     .most = 1e9, .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {SETTING(hold, NUMBER, "hold",
             "The share by which the error may grow before the content is coded again"),
     .least = 0, .most = 10, .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {SETTING(steps, COUNT, "steps", "Steps of learning from files; 0 chooses"), .least = 0,
     .most = 1000000},
    {SETTING(style_rank, COUNT, "style-rank",
             "For labelled samples: the length of a style's vector; 0 chooses"),
     .least = 0, .most = EFFCODE_MAX_STYLES},
    {SETTING(content_rank, COUNT, "content-rank",
             "For labelled samples: the length of a content's vector; 0 chooses"),
     .least = 0, .most = EFFCODE_MAX_STYLES},
    {SETTING(pairs, FLAG, "pairs", "Samples are the labels of a style and a content")},
    {0},
};

static const EffcodeBilinearCoderParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_bilinear_coder_kind, 10),
    .n_atoms = 256,
    .patch_size = 12,
    .reach = 2,
    .lambda = 1,
    .hold = 0.5,
};

EffcodeBilinearCoderParams effcode_bilinear_coder_defaults(void)
{
    return defaults;
}

static void whiten_in_space_alone(EffcodeLayerParams *params)
{
    ((EffcodeVideoWhitenerParams *)params)->temporal = FALSE;
}

const EffcodeLayerKind ec_bilinear_coder_kind = {
    .name = "bilinear",
    .summary = "Parts what is seen from where it is, or content from style",
    .attaches = EFFCODE_WHAT,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .reads = (const char *const[]){EFFCODE_WHITENED, NULL},
    .fallback = &ec_video_whitener_kind,
    .tune_fallback = whiten_in_space_alone,
    .on_frames = &ec_bilinear_frames_class,
    .on_samples = &ec_bilinear_samples_class,
};
