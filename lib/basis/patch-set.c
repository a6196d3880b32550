#include <effcode/patch-set.h>

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "basis/row-sample.h"
#include "kernels/signal.h"
#include "scene/light.h"
#include "vision/patches.h"

#define USUAL_SIZE 8
#define TRAINING_ROWS 65536
#define HELD_OUT_ROWS 32768
#define STRIP_PATCHES 4
#define RUN 16
#define LEVELS 255.0F
/* For each dimension. With fewer, a basis is mostly chance. */
#define LEAST_ROWS 8
#define LEAST_HELD_OUT 64

struct EffcodePatchSet {
    EffcodeBasisParams params;
    EffcodeTransfer transfer;
    EffcodePatchShape shape;
    GRand *rand;
    EcRowSample *parts[2]; /* training, and held out; NULL until the shape is known */
    gsize n_samples;
    gboolean varies;
};

EffcodePatchSet *effcode_patch_set_new(const EffcodeBasisParams *params, EffcodeTransfer transfer)
{
    EffcodePatchSet *self = g_new(EffcodePatchSet, 1);
    *self = (EffcodePatchSet){*params, transfer, .rand = g_rand_new_with_seed(params->layer.seed)};
    return self;
}

void effcode_patch_set_free(EffcodePatchSet *self)
{
    for (gsize part = 0; part < 2; part++)
        g_clear_pointer(&self->parts[part], ec_row_sample_free);
    g_rand_free(self->rand);
    g_free(self);
}

static gboolean has_samples(const EffcodePatchSet *self)
{
    return self->params.layer.source == EFFCODE_SOURCE_SAMPLES;
}

static const EffcodeFeature *find_floats(const EffcodeFrame *frame)
{
    return frame->picture.colours == EFFCODE_COLOURS_NONE ? effcode_frame_find(frame, NULL) : NULL;
}

static guint choose_size(const EffcodePatchSet *self, const EffcodeFeature *floats)
{
    if (self->params.patch_size > 0)
        return self->params.patch_size;
    return floats != NULL && floats->layout.channels > 3 ? 1 : USUAL_SIZE;
}

gboolean effcode_patch_set_takes(const EffcodePatchSet *self, const EffcodeFrame *frame)
{
    const EffcodeFeature *floats = find_floats(frame);
    if (floats == NULL && frame->picture.colours == EFFCODE_COLOURS_NONE)
        return FALSE;
    const EffcodeLayout layout =
        floats != NULL ? floats->layout : effcode_layout_of_pixels(frame->width, frame->height, 1);
    return has_samples(self) || MIN(layout.rows, layout.columns / 3) >= choose_size(self, floats);
}

static EffcodeFeature *read_input(const EffcodePatchSet *self, const EffcodeFrame *frame)
{
    if (find_floats(frame) != NULL)
        return effcode_feature_ref(find_floats(frame));
    const gsize channels = self->params.colour ? 3 : 1;
    EffcodeFeature *pixels = effcode_feature_new(
        EFFCODE_PIXELS, effcode_layout_of_pixels(frame->width, frame->height, channels), NULL);
    if (channels == 3)
        effcode_picture_read_rgb(&frame->picture, 0, effcode_feature_as_image(pixels));
    else
        effcode_picture_read_luma(&frame->picture, 0, effcode_feature_as_image(pixels));
    return pixels;
}

static gboolean fit_shape(EffcodePatchSet *self, const EffcodeFeature *input, GError **error)
{
    const gsize size = choose_size(self, input), channels = input->layout.channels;
    const EffcodePatchShape shape = has_samples(self)
                                        ? effcode_basis_guess_shape(&self->params, channels)
                                        : (EffcodePatchShape){size, size, channels};
    const gsize n = effcode_patch_shape_count(shape);
    if (n == 0 || n > EFFCODE_MAX_SET_DIMENSIONS) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "Patches of %zu dimensions are past the limits: 1 to %d", n,
                    EFFCODE_MAX_SET_DIMENSIONS);
        return FALSE;
    }
    if (self->parts[0] == NULL) {
        self->shape = shape;
        self->parts[0] = ec_row_sample_new(TRAINING_ROWS, n, FALSE);
        self->parts[1] = ec_row_sample_new(HELD_OUT_ROWS, n, FALSE);
    }
    if (n != effcode_patch_shape_count(self->shape))
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Its patches have %zu dimensions, and those before it have %zu", n,
                    effcode_patch_shape_count(self->shape));
    return n == effcode_patch_shape_count(self->shape);
}

typedef struct {
    EffcodePatchSet *self;
    const EffcodeFeature *input;
    EffcodeCurve curve;
    GArray *places; /* of gsize: the samples, or the columns at which a patch may begin */
} Offer;

static void turn_into_light(const Offer *offer, float *row, gsize n)
{
    const EffcodeTransfer transfer = offer->self->transfer;
    const gboolean is_log = transfer == EFFCODE_TRANSFER_LOG;
    const float gain = LEVELS / (is_log ? log1pf(1 / EFFCODE_DARKEST) : 1);
    for (gsize i = 0; i < n; i++) {
        const float dither = (float)g_rand_int(offer->self->rand) * (0x1p-32F / LEVELS);
        row[i] = (is_log ? fmaxf(row[i], 0) : row[i]) + dither;
    }
    ec_apply_transfer(row, row, transfer, offer->curve, n);
    ec_signal_kernels()->mix(row, &(EcMixTerm){row, gain}, 1, n);
}

static void make_row(gconstpointer data, gsize index, float *row)
{
    const Offer *offer = data;
    const EffcodePatchShape shape = offer->self->shape;
    const gsize place = g_array_index(offer->places, gsize, index % offer->places->len);
    if (has_samples(offer->self)) {
        const EffcodeMatrix samples = effcode_feature_as_list(offer->input);
        ec_copy_row(&samples, place, row);
        return;
    }
    ec_cut_patch(row, offer->input, (gssize)(index / offer->places->len), (gssize)place,
                 shape.rows);
    if (g_str_equal(offer->input->name, EFFCODE_PIXELS))
        turn_into_light(offer, row, effcode_patch_shape_count(shape));
}

static gboolean is_varied(const EffcodeFeature *input)
{
    const gsize channels = input->layout.channels;
    return memcmp(input->data, input->data + channels,
                  (effcode_layout_count(input->layout) - channels) * sizeof(float)) != 0;
}

gboolean effcode_patch_set_feed(EffcodePatchSet *self, const EffcodeFrame *frame, GError **error)
{
    if (!effcode_patch_set_takes(self, frame))
        return TRUE;
    g_autoptr(EffcodeFeature) input = read_input(self, frame);
    if (!fit_shape(self, input, error))
        return FALSE;
    const EffcodeLayout layout = input->layout;
    const gboolean is_list = has_samples(self);
    const gsize size = is_list ? 1 : self->shape.rows;
    const gsize length = is_list ? layout.rows * layout.columns : layout.columns;
    const gsize strip = is_list ? RUN : MIN(STRIP_PATCHES * size, length / 3);
    for (gsize part = 0; part < 2; part++) {
        g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(gsize));
        for (gsize x = 0; x + size <= length; x++) {
            const gsize at = self->n_samples + x;
            if (at % strip + size <= strip && (at / strip % 3 == 1) == part)
                g_array_append_val(places, x);
        }
        ec_row_sample_offer(self->parts[part], places->len * (is_list ? 1 : layout.rows - size + 1),
                            1, make_row, &(Offer){self, input, frame->picture.curve, places},
                            self->rand);
    }
    self->n_samples += is_list ? length : 0;
    self->varies = self->varies || (length > 0 && is_varied(input));
    return TRUE;
}

gboolean effcode_patch_set_get(EffcodePatchSet *self, EffcodePatches *patches, GError **error)
{
    const gsize least = MAX(LEAST_ROWS * effcode_patch_shape_count(self->shape), LEAST_HELD_OUT);
    *patches = (EffcodePatches){.shape = self->shape};
    if (self->parts[0] != NULL) {
        patches->training = ec_row_sample_get(self->parts[0]);
        patches->held_out = ec_row_sample_get(self->parts[1]);
    }
    if (patches->training.rows < least || patches->held_out.rows < LEAST_HELD_OUT)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "There are too few patches: %zu to learn from and %zu to hold out, where %zu "
                    "and %d are needed",
                    patches->training.rows, patches->held_out.rows, least, LEAST_HELD_OUT);
    else if (!self->varies)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "The input is blank");
    else
        return TRUE;
    return FALSE;
}
