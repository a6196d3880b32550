/* The sparse coder on video. */
#include <effcode/error.h>
#include <math.h>

#include "core/memory.h"
#include "kinds.h"
#include "sparse/atoms.h"
#include "sparse/film-learner.h"
#include "sparse/layers.h"

/* The camera, the elements' own work and the sink take the rest of a live line's 200 ms. */
#define LIVE_MS 67

#define MOST_TABLE_BYTES ((gsize)1 << 28)

#define ATOM_COPIES 6 /* that coding makes, and that learning makes */

#define TOLERANCE 0.25       /* which costs about 0.5% of energy */
#define IMAGE_TOLERANCE 0.12 /* the same, where no later frame revises a code */
#define LATE_TOLERANCE 0.6
#define RELAXATION 1.4F
#define MOST_STEPS 1000 /* for a tile, in a frame */
#define LATE_STEPS 24

#define ONLINE_CLIP_BYTES ((gsize)28 << 20)
#define BATCH_CLIP_BYTES ((gsize)256 << 20)
#define FILM_BATCH_STEPS 1500
#define UPDATE_SECONDS 0.33
#define YOUNG_STEPS 600 /* for which a dictionary learns in a hurry, and from anything */
#define HURRIED_STEPS 7 /* in an update */
#define CALM_STEPS 1

typedef struct {
    EffcodeLayer layer;
    EffcodeMatrix atoms; /* to start from */
    EcCodebook *codebook;
    EcCoder *coder;
    EffcodeLayout layout; /* of the codes */

    /* NULL until it learns. An update has all but the recording of clips to itself. */
    EcClips *clips;
    EcFilmLearner *learner;
    EcCodebook *next_codebook;
    EcLesson lesson;
    gsize n_steps;        /* in the update */
    gboolean is_worth_it; /* the last take showed something to learn from */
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
    const double usual = params->patch_frames > 1 ? TOLERANCE : IMAGE_TOLERANCE;
    const double tolerance = params->tolerance > 0 ? params->tolerance : usual;
    const gboolean is_late = self->layer.pace == EFFCODE_PACE_LATE;
    return (EcEffort){
        .solver = params->solver,
        .lambda = (float)params->lambda,
        .tolerance = (float)(is_late ? fmax(tolerance, LATE_TOLERANCE) : tolerance),
        .relaxation = RELAXATION,
        .most_steps = is_late ? LATE_STEPS : MOST_STEPS,
    };
}

static void finish_oldest(Sparse *self)
{
    EffcodeLayer *layer = &self->layer;
    EffcodeFrame *frame =
        g_queue_peek_nth(&layer->held, layer->held.length - ec_coder_count_pending(self->coder));
    EffcodeFeature *codes = ec_layer_new_feature(layer, EFFCODE_CODES, self->layout);
    const EffcodeMatrix list = effcode_feature_as_list(codes);
    const EcTally tally = ec_coder_pull(self->coder, self->codebook, list, (EffcodeMatrix){0});
    ec_layer_attach(layer, frame, codes,
                    ec_make_sparse_notes(tally, list.rows * list.columns,
                                         list.rows * self->codebook->size.n_pixels,
                                         ec_get_sparse_params(layer)->lambda));
}

/* Learning */

static gboolean is_young(const Sparse *self)
{
    return self->lesson.step < YOUNG_STEPS;
}

static void prepare_to_learn(Sparse *self)
{
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(&self->layer);
    const gboolean is_batch = params->layer.batch;
    self->clips = ec_clips_new(&(EcClipsParams){
        .size = params->patch_size,
        .n_frames = ec_choose_clip_length(params->patch_frames),
        .n_bytes = is_batch ? BATCH_CLIP_BYTES : ONLINE_CLIP_BYTES,
        .memory = is_batch ? INFINITY : params->layer.memory,
        .seed = params->layer.seed,
    });
    self->learner = ec_film_learner_new(self->atoms, params->patch_frames, params->layer.seed + 1,
                                        is_batch ? self->layer.workers : NULL);
    self->next_codebook = ec_codebook_new(self->codebook->size);
    self->lesson.clips = self->clips;
    self->lesson.drift = params->drift;
}

/* What that will take. A learner's codes stay open for as long as is best, whatever the delay. */
static double count_learning_floats(const Sparse *self)
{
    const EffcodeLayerParams *params = self->layer.params;
    EcCodebookSize size = self->codebook->size;
    if (self->clips != NULL || !params->learn)
        return 0;
    const gsize spare_table = ec_codebook_measure_table(size);
    size.n_open = ec_choose_open_frames(size.n_frames);
    const gsize bytes = spare_table + ec_codebook_measure_table(size) +
                        (params->batch ? BATCH_CLIP_BYTES : ONLINE_CLIP_BYTES);
    return (double)bytes / sizeof(float) +
           ATOM_COPIES * (double)(self->atoms.rows * self->atoms.columns);
}

/* A frozen picture would in time make a good dictionary forget all else. */
static void keep_take(Sparse *self)
{
    const EcTake least =
        is_young(self) || self->layer.params->batch ? EC_TAKE_FROZEN : EC_TAKE_LIVELY;
    const EcTake take = ec_clips_keep(self->clips, least);
    if (take != EC_TAKE_NONE)
        self->is_worth_it = take >= least;
}

static void learn(Sparse *self, const EffcodeFeature *input)
{
    EffcodeLayer *layer = &self->layer;
    if (self->clips == NULL)
        prepare_to_learn(self);
    if (!ec_layer_is_updating(layer))
        keep_take(self);
    ec_clips_record(self->clips, input, layer->signal.duration, ec_is_whitened_in_time(input));
    if (self->is_worth_it && !layer->params->batch && !ec_layer_is_updating(layer)) {
        self->lesson.lambda = ec_get_sparse_params(layer)->lambda;
        /* Moving an atom upsets its open codes, so a trained one stays where it is. */
        self->lesson.onset = is_young(self) ? ec_get_sparse_params(layer)->onset : 0;
        self->n_steps = is_young(self) ? HURRIED_STEPS : CALM_STEPS;
        ec_layer_begin_update(layer, UPDATE_SECONDS);
    }
}

static void update(EffcodeLayer *layer)
{
    Sparse *self = (Sparse *)layer;
    for (gsize i = 0; i < self->n_steps; i++, self->lesson.step++)
        ec_film_learner_step(self->learner, &self->lesson);
    ec_codebook_fill(self->next_codebook, ec_film_learner_get_atoms(self->learner));
}

static void adopt(EffcodeLayer *layer)
{
    Sparse *self = (Sparse *)layer;
    EcCodebook *spare = self->codebook;
    self->codebook = self->next_codebook;
    self->next_codebook = spare;
    ec_layer_publish(layer, ec_make_sparse_model(ec_film_learner_get_atoms(self->learner),
                                                 get_shape(ec_get_sparse_params(layer)),
                                                 self->lesson.step));
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Sparse *self = (Sparse *)layer;
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    if (!params->layer.batch || self->clips == NULL)
        return TRUE;
    keep_take(self);
    if (ec_clips_count(self->clips) == 0) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "There is nothing to learn from: every picture is blank");
        return FALSE;
    }
    self->n_steps = params->steps > 0 ? params->steps : FILM_BATCH_STEPS;
    self->lesson =
        (EcLesson){self->clips, params->lambda, params->drift, params->onset, 0, self->n_steps};
    update(layer);
    adopt(layer);
    return TRUE;
}

/* The stream */

static void feed(EffcodeLayer *layer, G_GNUC_UNUSED EffcodeFrame *frame,
                 const EffcodeFeature *input)
{
    Sparse *self = (Sparse *)layer;
    if (self->clips != NULL && (layer->signal.is_break || !ec_layer_learns(layer)))
        ec_clips_cut(self->clips);
    if (ec_layer_learns(layer))
        learn(self, input);
    if (layer->params->batch)
        return;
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
    if (self->clips != NULL)
        ec_clips_cut(self->clips);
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
        ec_layer_choose_delay(layer, LIVE_MS, ec_choose_open_frames(params->patch_frames) - 1);
    const gsize n_pixels = (gsize)params->patch_size * params->patch_size;
    const EcCodebookSize size = {params->n_atoms, n_pixels, params->patch_frames, layer->delay + 1};
    if (ec_shape_count(get_shape(params)) > (gsize)params->n_atoms * EFFCODE_MAX_ATOM_SIZE ||
        ec_codebook_measure_table(size) > MOST_TABLE_BYTES) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "%u atoms of %ux%ux%u are past the limits: %d pixels in an atom, and %zu MiB "
                    "for the table of their products",
                    params->n_atoms, params->patch_size, params->patch_size, params->patch_frames,
                    EFFCODE_MAX_ATOM_SIZE, MOST_TABLE_BYTES >> 20);
        return FALSE;
    }
    if (!ec_check_memory((double)(ec_codebook_measure_table(size) +
                                  ATOM_COPIES * ec_shape_count(get_shape(params)) * sizeof(float)),
                         "The dictionary", "Use fewer atoms, or smaller ones", error))
        return FALSE;
    if (model == NULL)
        self->atoms = effcode_matrix_new(params->n_atoms, params->patch_frames * n_pixels);
    self->lesson.step =
        model != NULL ? ec_count_model_steps(model) : ec_make_first_atoms(self->atoms, params);
    self->codebook = ec_codebook_new(size);
    ec_codebook_fill(self->codebook, self->atoms);
    ec_layer_publish(layer,
                     ec_make_sparse_model(self->atoms, get_shape(params), self->lesson.step));
    return TRUE;
}

static void close_coder(EffcodeLayer *layer)
{
    Sparse *self = (Sparse *)layer;
    g_clear_pointer(&self->coder, ec_coder_free);
    g_clear_pointer(&self->codebook, ec_codebook_free);
    g_clear_pointer(&self->next_codebook, ec_codebook_free);
    g_clear_pointer(&self->learner, ec_film_learner_free);
    g_clear_pointer(&self->clips, ec_clips_free);
    effcode_matrix_clear(&self->atoms);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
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
    const gsize n_tiles = self->layout.rows * self->layout.columns;
    const gsize tile_floats = ec_coder_measure_tile(self->codebook) / sizeof(float) +
                              (gsize)params->n_atoms * (layer->delay + EC_FEATURES_IN_FLIGHT);
    /* Each frame that it holds has its input and its luma. */
    const gsize held_floats = effcode_layout_count(input->layout) * 2 * layer->delay;
    g_clear_pointer(&self->coder, ec_coder_free);
    if (!ec_layer_check_memory(
            frame, (double)(n_tiles * tile_floats + held_floats) + count_learning_floats(self),
            "Use a smaller picture, larger patches or fewer atoms", error))
        return FALSE;
    self->coder = ec_coder_new(self->codebook, n_tiles, layer->workers);
    return TRUE;
}

const EcLayerClass ec_sparse_frames_class = {
    .size = sizeof(Sparse),
    .open = open_coder,
    .close = close_coder,
    .start = start,
    .feed = feed,
    .interrupt = interrupt,
    .update = update,
    .adopt = adopt,
    .conclude = conclude,
};
