/* The bilinear coder on video.
 *
 * Grimes and Rao learn w by holding x while a patch is shifted. All the shifted patches are windows
 * on one canvas, so that is dictionary learning on canvases, and the w_ij are windows on an atom.
 */
#include <effcode/error.h>
#include <effcode/video-whitener.h>

#include "hierarchy/bilinear.h"
#include "hierarchy/course.h"
#include "hierarchy/follower.h"
#include "kernels/signal.h"
#include "kinds.h"
#include "sparse/atoms.h"
#include "sparse/lasso.h"
#include "sparse/layers.h"
#include "sparse/vector-learner.h"
#include "vision/patches.h"

#define TOLERANCE 0.15
#define LATE_TOLERANCE 0.6
#define LATE_HOLD 1.0
#define BATCH_STEPS 800
#define BLANK_POWER 1e-4 /* where whitened video has 1 */
#define STILL_LESSONS 16 /* from a picture that is seen only once */

typedef struct {
    EffcodeLayer layer;
    EffcodeLasso *lasso;
    EcFollower *follower;
    EffcodeLayout layout; /* of x */
    EcPast past;          /* for the next frame */
    double last_lambda;
    EffcodeLayer *whitener; /* NULL until an input is whitened in time */

    /* An update has the learner to itself. */
    EcVectorLearner *learner;
    EcCourse course;
    double lambda;
    gsize n_kept;
    GRand *rand;
} Bilinear;

static guint get_side(const EffcodeBilinearCoderParams *params)
{
    return params->patch_size + 2 * params->reach;
}

static void use_atoms(Bilinear *self, EffcodeMatrix atoms)
{
    const gsize side = get_side(ec_get_bilinear_params(&self->layer));
    if (self->lasso == NULL)
        self->lasso = effcode_lasso_new(atoms, NULL);
    else
        ec_lasso_set_atoms(self->lasso, atoms);
    self->past = MAX(self->past, EC_PAST_REDRAWN);
    EffcodeModel *model = ec_model_new(ec_bilinear_coder_kind.name);
    ec_model_set_tensor(model, "dictionary", EFFCODE_SHAPE(atoms.rows, side, side), atoms);
    ec_set_model_steps(model, self->course.step);
    ec_layer_publish(&self->layer, model);
}

/* The input */

static EffcodeLayer *new_whitener(const EffcodeLayerParams *own, const EffcodeModel *like)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    params.temporal = FALSE;
    params.layer.model = like;
    params.layer.input = EFFCODE_LUMA;
    params.layer.learn = own->learn;
    params.layer.n_threads = own->n_threads;
    params.layer.source = own->source;
    params.layer.frame_rate = own->frame_rate;
    params.layer.real_time = own->real_time;
    params.layer.keeps_picture = TRUE;
    return effcode_layer_new(&params.layer, NULL);
}

/* Whitening in time leaves a ghost of what was there before, and no shift of one content explains
 * that. So this whitens the luma again, in space alone. NULL if it cannot. */
static const EffcodeFeature *attach_steady(Bilinear *self, EffcodeFrame *frame,
                                           const EffcodeFeature *input)
{
    const EffcodeFeature *luma = effcode_frame_find(frame, EFFCODE_LUMA);
    if (luma == NULL || effcode_layout_count(luma->layout) != effcode_layout_count(input->layout))
        return NULL;
    if (self->whitener == NULL &&
        (self->whitener = new_whitener(self->layer.params, input->model)) == NULL)
        return NULL;
    EffcodeFrame *bare = effcode_frame_new(frame->width, frame->height);
    bare->time = frame->time;
    bare->after_a_gap = self->layer.signal.is_cut;
    effcode_frame_attach(bare, effcode_feature_new(EFFCODE_LUMA, luma->layout, luma->bytes));
    effcode_layer_set_pace(self->whitener, self->layer.pace);
    if (!effcode_layer_push(self->whitener, bare, NULL))
        return NULL;
    g_autoptr(EffcodeFrame) done = effcode_layer_pull(self->whitener);
    const EffcodeFeature *whitened = effcode_frame_find(done, EFFCODE_WHITENED);
    EffcodeFeature *steady = effcode_feature_new(EFFCODE_STEADY, whitened->layout, whitened->bytes);
    steady->source = luma->name;
    steady->model = whitened->model != NULL ? effcode_model_ref(whitened->model) : NULL;
    effcode_frame_attach(frame, steady);
    return steady;
}

static const EffcodeFeature *choose_signal(Bilinear *self, EffcodeFrame *frame,
                                           const EffcodeFeature *input)
{
    if (!ec_is_whitened_in_time(input))
        return input;
    const EffcodeFeature *steady = attach_steady(self, frame, input);
    if (steady == NULL)
        ec_layer_warn(&self->layer,
                      "\"%s\" was whitened in time, which hides how its content moves. Whiten with "
                      "temporal=false",
                      input->name);
    return steady != NULL ? steady : input;
}

/* Learning */

/* Shows the learner canvases from anywhere in the frame. Returns whether they held anything. */
static gboolean teach(Bilinear *self, const EffcodeFeature *signal)
{
    const EffcodeLayer *layer = &self->layer;
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(layer);
    const guint side = get_side(params);
    g_auto(EffcodeMatrix) canvas = effcode_matrix_new(1, (gsize)side * side);
    if (self->learner == NULL) {
        self->learner = ec_vector_learner_new(params->n_atoms, canvas.columns,
                                              ec_course_choose_capacity(layer, canvas.columns),
                                              params->layer.seed);
        ec_vector_learner_set_atoms(self->learner, ec_lasso_get_atoms(self->lasso));
    }
    const gsize n_tiles = self->layout.rows * self->layout.columns;
    const gboolean is_still = params->layer.source == EFFCODE_SOURCE_STILLS;
    const gsize count = params->layer.batch ? n_tiles * (is_still ? STILL_LESSONS : 1)
                                            : MIN(n_tiles, EC_LESSON_SIZE);
    gboolean has_any = FALSE;
    for (gsize i = 0; i < count; i++) {
        ec_sample_patches(canvas, signal, side, self->rand);
        if (!(ec_signal_kernels()->measure(canvas.data, canvas.columns).mean_square > BLANK_POWER))
            continue;
        self->n_kept = ec_vector_learner_observe(
            self->learner, canvas, has_any ? 1 : ec_course_forget(&self->course, layer));
        has_any = TRUE;
    }
    return has_any && self->n_kept > 0;
}

static void update(EffcodeLayer *layer)
{
    Bilinear *self = (Bilinear *)layer;
    EcWorkers *workers = layer->params->batch ? layer->workers : NULL;
    for (EcCourse *course = &self->course; course->step < course->end; course->step++)
        ec_vector_learner_step(self->learner, self->lambda, course->step, course->length, workers);
}

static void adopt(EffcodeLayer *layer)
{
    Bilinear *self = (Bilinear *)layer;
    use_atoms(self, ec_vector_learner_get_atoms(self->learner));
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Bilinear *self = (Bilinear *)layer;
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(layer);
    if (!params->layer.batch)
        return TRUE;
    if (!ec_course_plan(&self->course, layer, self->n_kept,
                        params->steps > 0 ? params->steps : BATCH_STEPS, error))
        return FALSE;
    self->lambda = params->lambda;
    update(layer);
    adopt(layer);
    return TRUE;
}

/* The stream */

static GVariant *make_notes(EcFollowerTally tally, gsize n_codes)
{
    return g_variant_new_parsed(
        "{'active': <%d>, 'snr_db': <%d>, 'held': <%d>}", (double)tally.n_active / (double)n_codes,
        ec_measure_snr_db(tally.signal, tally.error),
        tally.n_coded > 0 ? (double)tally.n_held / (double)tally.n_coded : 0);
}

static void code(Bilinear *self, EffcodeFrame *frame, const EffcodeFeature *signal)
{
    EffcodeLayer *layer = &self->layer;
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(layer);
    const gboolean is_late = layer->pace == EFFCODE_PACE_LATE;
    if (params->lambda != self->last_lambda)
        self->past = MAX(self->past, EC_PAST_STALE);
    EffcodeLayout layout = self->layout;
    layout.channels = (gsize)(2 * params->reach + 1) * (2 * params->reach + 1);
    EffcodeFeature *where = ec_layer_new_feature(layer, EFFCODE_WHERE, layout);
    EffcodeFeature *what = ec_layer_new_feature(layer, EFFCODE_WHAT, self->layout);
    const EcFollowing job = {
        .frame = signal,
        .lasso = self->lasso,
        .solving = {.lambda = params->lambda, .tolerance = is_late ? LATE_TOLERANCE : TOLERANCE},
        .hold = (float)(is_late ? MAX(params->hold, LATE_HOLD) : params->hold),
        .past = self->past,
        .what = effcode_feature_as_list(what),
        .where = effcode_feature_as_list(where),
    };
    const EcFollowerTally tally = ec_follower_push(self->follower, &job);
    self->past = EC_PAST_HOLDS;
    self->last_lambda = params->lambda;
    ec_layer_attach(layer, frame, where, NULL);
    ec_layer_attach(layer, frame, what, make_notes(tally, effcode_layout_count(self->layout)));
    where->source = what->source = signal->name;
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Bilinear *self = (Bilinear *)layer;
    const EffcodeFeature *signal = choose_signal(self, frame, input);
    if (ec_course_is_due(&self->course, layer) && teach(self, signal)) {
        self->lambda = ec_get_bilinear_params(layer)->lambda;
        ec_course_study(&self->course, layer);
    }
    if (!layer->params->batch)
        code(self, frame, signal);
}

/* At a cut there is no need: each tile finds for itself that its content is gone. */
static void interrupt(EffcodeLayer *layer)
{
    ((Bilinear *)layer)->past = EC_PAST_NONE;
}

/* The layer */

static gboolean load_atoms(Bilinear *self, const EffcodeModel *model, GError **error)
{
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(&self->layer);
    const gsize side = get_side(params);
    if (ec_find_bilinear_weights(model) != NULL)
        return ec_model_refuse(model, error, "was learned on labelled samples, not on pictures");
    const EffcodeTensor *tensor = effcode_model_get_tensor(
        model, "dictionary", EFFCODE_SHAPE(params->n_atoms, side, side), error);
    if (tensor == NULL)
        return FALSE;
    g_auto(EffcodeMatrix) atoms = effcode_matrix_new(params->n_atoms, side * side);
    effcode_matrix_copy(atoms, effcode_tensor_as_matrix(tensor));
    ec_normalise_atoms(atoms);
    self->course.step = ec_count_model_steps(model);
    use_atoms(self, atoms);
    return TRUE;
}

static gboolean open_coder(EffcodeLayer *layer, GError **error)
{
    Bilinear *self = (Bilinear *)layer;
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(layer);
    self->rand = g_rand_new_with_seed(params->layer.seed + 1);
    if (!ec_lasso_check_memory(params->n_atoms, (gsize)get_side(params) * get_side(params), error))
        return FALSE;
    if (params->layer.model != NULL)
        return load_atoms(self, params->layer.model, error);
    EffcodeSparseCoderParams like = effcode_sparse_coder_defaults();
    like.layer.seed = params->layer.seed;
    like.n_atoms = params->n_atoms;
    like.patch_size = get_side(params);
    like.patch_frames = 1;
    g_auto(EffcodeMatrix) atoms =
        effcode_matrix_new(like.n_atoms, (gsize)like.patch_size * like.patch_size);
    self->course.step = ec_make_first_atoms(atoms, &like);
    use_atoms(self, atoms);
    return TRUE;
}

static void close_coder(EffcodeLayer *layer)
{
    Bilinear *self = (Bilinear *)layer;
    g_clear_pointer(&self->follower, ec_follower_free);
    g_clear_pointer(&self->learner, ec_vector_learner_free);
    g_clear_pointer(&self->lasso, effcode_lasso_free);
    g_clear_pointer(&self->whitener, effcode_layer_free);
    g_clear_pointer(&self->rand, g_rand_free);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Bilinear *self = (Bilinear *)layer;
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(layer);
    const EcFollowerSize size = {params->patch_size, params->reach, params->n_atoms};
    if (input->layout.channels != 1) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Bilinear coding takes one channel, and \"%s\" has %zu", input->name,
                    input->layout.channels);
        return FALSE;
    }
    self->layout = effcode_layout_of_tiles(input->layout, size.size, size.size, size.n_atoms);
    const gsize side = get_side(params);
    if (!ec_check_room(layer, frame, self->layout,
                       ec_follower_measure_tile(size) +
                           (gsize)EC_FEATURES_IN_FLIGHT * params->n_atoms,
                       ec_lasso_count_floats(params->n_atoms, side * side), error))
        return FALSE;
    g_clear_pointer(&self->follower, ec_follower_free);
    self->past = EC_PAST_NONE;
    if (!params->layer.batch)
        self->follower =
            ec_follower_new(size, self->layout.rows * self->layout.columns, layer->workers);
    return TRUE;
}

const EcLayerClass ec_bilinear_frames_class = {
    .size = sizeof(Bilinear),
    .open = open_coder,
    .close = close_coder,
    .start = start,
    .feed = feed,
    .interrupt = interrupt,
    .update = update,
    .adopt = adopt,
    .conclude = conclude,
};
