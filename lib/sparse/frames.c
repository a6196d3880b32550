/* The sparse coder on video. */
#include <effcode/error.h>
#include <math.h>

#include "kernels/signal.h"
#include "sparse/atoms.h"
#include "sparse/layers.h"

/* With two frames for the elements' own work, a live line stays within 200 ms. */
#define LIVE_MS 134

#define MOST_TABLE_BYTES ((gsize)1 << 28)
#define MOST_FRAME_BYTES ((gsize)1 << 32)

#define TOLERANCE 0.2
#define LATE_TOLERANCE 0.6
#define RELAXATION 1.4F
#define LATE_STEPS 24

typedef struct {
    EffcodeLayer layer;
    EffcodeMatrix atoms;
    EcWindow window;
    EcCodebook *codebook;
    EcCoder *coder;
    EffcodeLayout layout; /* of the codes */
} Sparse;

static EffcodeShape get_shape(const EffcodeSparseCoderParams *params)
{
    return EFFCODE_SHAPE(params->n_atoms, params->patch_frames, params->patch_size,
                         params->patch_size);
}

/* Coding */

static EcEffort choose_effort(const Sparse *self)
{
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(&self->layer);
    const double tolerance = params->tolerance > 0 ? params->tolerance : TOLERANCE;
    const gboolean is_late = self->layer.pace == EFFCODE_PACE_LATE;
    return (EcEffort){
        .solver = params->solver,
        .lambda = (float)params->lambda,
        .tolerance = (float)(is_late ? fmax(tolerance, LATE_TOLERANCE) : tolerance),
        .relaxation = RELAXATION,
        .most_steps = is_late ? LATE_STEPS : 1000,
    };
}

static void finish_oldest(Sparse *self)
{
    EffcodeLayer *layer = &self->layer;
    const EcEffort effort = choose_effort(self);
    EffcodeFrame *frame =
        g_queue_peek_nth(&layer->held, layer->held.length - ec_coder_count_pending(self->coder));
    EffcodeFeature *codes = ec_layer_new_feature(layer, EFFCODE_CODES, self->layout);
    const EffcodeMatrix list = effcode_feature_as_list(codes);
    const EcTally tally =
        ec_coder_pull(self->coder, self->codebook, &effort, list, (EffcodeMatrix){0});
    ec_layer_attach(layer, frame, codes,
                    ec_make_sparse_notes(tally, list.rows * list.columns,
                                         list.rows * self->codebook->n_pixels,
                                         ec_get_sparse_params(layer)->lambda));
}

static void feed(EffcodeLayer *layer, G_GNUC_UNUSED EffcodeFrame *frame,
                 const EffcodeFeature *input)
{
    Sparse *self = (Sparse *)layer;
    const EcEffort effort = choose_effort(self);
    ec_coder_push(self->coder, self->codebook, &effort, input,
                  ec_get_sparse_params(layer)->patch_size);
    if (ec_coder_count_pending(self->coder) > layer->delay)
        finish_oldest(self);
}

static void interrupt(EffcodeLayer *layer)
{
    Sparse *self = (Sparse *)layer;
    while (ec_coder_count_pending(self->coder) > 0)
        finish_oldest(self);
    ec_coder_reset(self->coder);
}

/* The layer */

static gboolean load_atoms(Sparse *self, const EffcodeModel *model, GError **error)
{
    EffcodeSparseCoderParams *params = ec_get_sparse_params(&self->layer);
    const EffcodeTensor *tensor = ec_get_dictionary(model, params, error);
    if (tensor == NULL ||
        effcode_model_get_tensor(model, "dictionary", get_shape(params), error) == NULL)
        return FALSE;
    const EffcodeMatrix atoms = effcode_tensor_as_matrix(tensor);
    self->atoms = effcode_matrix_new(atoms.rows, atoms.columns);
    effcode_matrix_copy(self->atoms, atoms);
    ec_normalise_atoms(self->atoms);
    return TRUE;
}

static gboolean open_coder(EffcodeLayer *layer, GError **error)
{
    Sparse *self = (Sparse *)layer;
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    const EffcodeModel *model = layer->params->model;
    if (model != NULL && !load_atoms(self, model, error))
        return FALSE;
    layer->delay =
        ec_layer_choose_delay(layer, LIVE_MS, ec_window_best_delay(params->patch_frames));
    self->window = ec_window_choose(params->patch_frames, layer->delay);
    if (ec_shape_count(get_shape(params)) > (gsize)params->n_atoms * EFFCODE_MAX_ATOM_SIZE ||
        ec_window_measure_table(self->window, params->n_atoms) > MOST_TABLE_BYTES) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "%u atoms of %ux%ux%u are past the limits: %d pixels in an atom, and %zu MiB "
                    "for the table of their products",
                    params->n_atoms, params->patch_size, params->patch_size, params->patch_frames,
                    EFFCODE_MAX_ATOM_SIZE, MOST_TABLE_BYTES >> 20);
        return FALSE;
    }
    if (model == NULL)
        self->atoms = ec_make_first_atoms(params);
    self->codebook = ec_codebook_new(self->atoms, self->window);
    ec_layer_publish(layer, ec_make_sparse_model(self->atoms, get_shape(params), 0));
    return TRUE;
}

static void close_coder(EffcodeLayer *layer)
{
    Sparse *self = (Sparse *)layer;
    g_clear_pointer(&self->coder, ec_coder_free);
    g_clear_pointer(&self->codebook, ec_codebook_free);
    effcode_matrix_clear(&self->atoms);
}

static gboolean start(EffcodeLayer *layer, G_GNUC_UNUSED const EffcodeFrame *frame,
                      const EffcodeFeature *input, GError **error)
{
    Sparse *self = (Sparse *)layer;
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    if (input->layout.channels != 1) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Sparse coding takes one channel, and \"%s\" has %zu", input->name,
                    input->layout.channels);
        return FALSE;
    }
    self->layout = effcode_layout_of_tiles(input->layout, params->patch_size, params->patch_size,
                                           params->n_atoms);
    g_clear_pointer(&self->coder, ec_coder_free);
    self->coder =
        ec_coder_new(self->codebook, self->layout.rows * self->layout.columns, layer->workers);
    return TRUE;
}

const EcLayerClass ec_sparse_frames_class = {
    .size = sizeof(Sparse),
    .open = open_coder,
    .close = close_coder,
    .start = start,
    .feed = feed,
    .interrupt = interrupt,
};
