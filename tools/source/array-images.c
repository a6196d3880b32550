#include "source/array-images.h"

#include <math.h>

/* A glimpse takes up to this many pairs of entries, and stops after this many values. */
#define GLIMPSE_PAIRS 16
#define GLIMPSE_VALUES (1 << 22)
/* Of the mean over the RMS. Light has more than this, and a filter's output next to none. */
#define LEAST_LIGHT 0.1
/* Of the correlation of one frame with the next. Unrelated photographs rarely pass a half. */
#define LEAST_LIKENESS 0.75
/* Noise and ringing take floats somewhat past white. */
#define OVERSHOOT 2.0

typedef struct {
    double sum[2];
    double squares[2];
    double product;
    double peak;
} Sums;

static Sums sum_pair(const float *a, const float *b, gsize count)
{
    Sums sums = {0};
    for (gsize i = 0; i < count; i++) {
        const double pair[] = {a[i], b[i]};
        for (guint k = 0; k < 2; k++) {
            sums.sum[k] += pair[k];
            sums.squares[k] += pair[k] * pair[k];
            sums.peak = MAX(sums.peak, fabs(pair[k]));
        }
        sums.product += pair[0] * pair[1];
    }
    return sums;
}

static gboolean are_alike(const Sums *sums, double count)
{
    const double covariance = sums->product - sums->sum[0] * sums->sum[1] / count;
    const double variances = sums->squares[0] + sums->squares[1] -
                             (sums->sum[0] * sums->sum[0] + sums->sum[1] * sums->sum[1]) / count;
    return 2 * covariance > LEAST_LIKENESS * variances;
}

gboolean glimpse_array(Glimpse *self, EffcodeNpy *array, GError **error)
{
    const EffcodeShape shape = effcode_npy_get_shape(array);
    gsize count = 1;
    for (guint axis = 1; axis < shape.rank; axis++)
        count *= shape.sizes[axis];
    const gsize next = shape.sizes[0] > 1;
    const gsize n_starts = shape.sizes[0] - next;
    const gsize n_pairs = MIN(n_starts, CLAMP(GLIMPSE_VALUES / count, 3, GLIMPSE_PAIRS));

    double sum = 0;
    double squares = 0;
    gsize n_alike = 0;
    *self = (Glimpse){0};
    for (gsize i = 0; i < n_pairs; i++) {
        const gsize first = (2 * i + 1) * n_starts / (2 * n_pairs);
        g_autoptr(GBytes) pair = effcode_npy_read(array, first, 1 + next, error);
        if (pair == NULL)
            return FALSE;
        const float *values = g_bytes_get_data(pair, NULL);
        const Sums sums = sum_pair(values, values + next * count, count);
        self->peak = fmax(self->peak, sums.peak);
        sum += sums.sum[0];
        squares += sums.squares[0];
        n_alike += are_alike(&sums, (double)count);
    }
    self->is_light = sum > LEAST_LIGHT * sqrt(squares * (double)(n_pairs * count));
    self->is_movie = next > 0 && 2 * n_alike > n_pairs;
    return TRUE;
}

double guess_white(EffcodeNpyType type, double peak)
{
    if (type == EFFCODE_NPY_UINT8 || type == EFFCODE_NPY_UINT16)
        return type == EFFCODE_NPY_UINT8 ? G_MAXUINT8 : G_MAXUINT16;
    if (peak <= OVERSHOOT)
        return 1;
    /* Floats that stay far below a usual white are on a scale of their own. */
    const gboolean is_float = type >= EFFCODE_NPY_FLOAT16;
    const double usual = peak <= (is_float ? OVERSHOOT : 1) * G_MAXUINT8 ? G_MAXUINT8 : G_MAXUINT16;
    return peak > usual * OVERSHOOT || (is_float && peak < usual / 8) ? peak : usual;
}

static EffcodeFeature *scale_pixels(GBytes *values, EffcodeLayout layout, double white)
{
    const gsize step = layout.channels;
    layout.channels = MIN(step, 3);
    if (white == 1 && step == layout.channels)
        return effcode_feature_new(EFFCODE_PIXELS, layout, values);

    EffcodeFeature *pixels = effcode_feature_new(EFFCODE_PIXELS, layout, NULL);
    const float *from = g_bytes_get_data(values, NULL);
    const gsize count = effcode_layout_count(layout);
    for (gsize i = 0; i < count && step == layout.channels; i++)
        pixels->data[i] = from[i] / (float)white;
    for (gsize i = 0; i < count && step != layout.channels; i++)
        pixels->data[i] = from[i / 3 * step + i % 3] / (float)white;
    return pixels;
}

EffcodeFrame *frame_from_image(GBytes *values, EffcodeLayout layout, const StoredImages *stored,
                               gint64 time)
{
    g_autoptr(EffcodeFeature) pixels = scale_pixels(values, layout, stored->white);
    const EffcodeMatrix image = effcode_feature_as_image(pixels);
    const guint size = stored->type == EFFCODE_NPY_UINT8 && stored->white == G_MAXUINT8 ? 1 : 2;
    const guint n_channels = pixels->layout.channels;

    EffcodeFrame *frame = effcode_frame_new(layout.columns, layout.rows);
    guint8 *samples = frame->owner = g_malloc_n(image.rows, image.columns * size);
    frame->release = g_free;
    frame->time = time;
    /* The channels lie side by side, so they are written as one wide grey picture. */
    const gssize stride = (gssize)(image.columns * size);
    frame->picture = (EffcodePicture){
        .colours = EFFCODE_COLOURS_GREY,
        .depth = 8 * size,
        .components = {{samples, image.rows, image.columns, stride, size}},
    };
    effcode_picture_write(&frame->picture, 0, 0, image);
    frame->picture.colours = n_channels == 3 ? EFFCODE_COLOURS_RGB : EFFCODE_COLOURS_GREY;
    for (guint c = 0; c < n_channels; c++)
        frame->picture.components[c] = (EffcodeComponent){
            samples + c * size, layout.rows, layout.columns, stride, n_channels * size};
    if (size > 1)
        effcode_frame_attach(frame, g_steal_pointer(&pixels));
    return frame;
}
