#include "slow/senses.h"

#include <effcode/image.h>
#include <effcode/video-whitener.h>

#include "core/pages.h"
#include "kernels/expansion.h"
#include "kernels/retina.h"
#include "vision/patches.h"

/* Items of pairs from each frame when there is time for them. */
#define BATCH_EFFORT 4
#define FRAMES_PER_SIGHT 5

EcSenses ec_senses_new(const EcNetwork *network, const EffcodeSlowParams *params)
{
    return (EcSenses){network, params, .rand = g_rand_new_with_seed(params->layer.seed)};
}

void ec_senses_clear(EcSenses *self)
{
    ec_senses_break(self);
    g_clear_pointer(&self->rand, g_rand_free);
}

void ec_senses_skip(EcSenses *self)
{
    g_clear_pointer(&self->last, effcode_feature_unref);
}

void ec_senses_break(EcSenses *self)
{
    ec_senses_skip(self);
    effcode_matrix_clear(&self->history);
    self->n_heard = self->n_in_block = 0;
}

/* Pooling */

EffcodePooling ec_choose_pooling(const EffcodeSlowParams *params, const EffcodeFeature *input)
{
    static const char *const signed_features[] = {"codes",     "responses",      "where",
                                                  "canonical", EFFCODE_WHITENED, NULL};
    const gboolean is_pooled = params->scope == EFFCODE_SLOW_FRAME || input->layout.channels > 1;
    return is_pooled && g_strv_contains(signed_features, input->name) ? EFFCODE_POOLING_ENERGY
                                                                      : EFFCODE_POOLING_MEAN;
}

static void shrink(EffcodeFeature *to, EffcodeMatrix image)
{
    const gsize n_channels = to->layout.channels;
    if (n_channels == 1) {
        effcode_resample(effcode_feature_as_image(to), image);
        return;
    }
    g_auto(EffcodeMatrix) bands = ec_matrix_reserve(to->layout.rows, image.columns);
    effcode_resample(bands, image);
    for (gsize r = 0; r < bands.rows; r++) {
        const EffcodeMatrix band = {effcode_matrix_row(bands, r), image.columns / n_channels,
                                    n_channels, n_channels};
        effcode_resample(effcode_matrix_rows(effcode_feature_as_list(to), r * to->layout.columns,
                                             to->layout.columns),
                         band);
    }
}

static EffcodeFeature *pool(const EffcodeFeature *input, EffcodeLayout layout,
                            EffcodePooling pooling)
{
    const EffcodeMatrix image = effcode_feature_as_image(input);
    EffcodeFeature *pooled = effcode_feature_new(input->name, layout, NULL);
    if (pooling != EFFCODE_POOLING_ENERGY) {
        shrink(pooled, image);
        return pooled;
    }
    g_auto(EffcodeMatrix) squares = ec_matrix_reserve(image.rows, image.columns);
    for (gsize r = 0; r < image.rows; r++)
        ec_retina_kernels()->square(effcode_matrix_row(squares, r), effcode_matrix_row(image, r),
                                    image.columns);
    shrink(pooled, squares);
    ec_expansion_kernels()->root(pooled->data, effcode_layout_count(layout));
    return pooled;
}

/* Delays */

/* Each entry is `window` samples, the newest first. Before the signal began, its first sample
 * stands in. */
static EffcodeFeature *embed(EcSenses *self, const EffcodeFeature *input)
{
    const EffcodeMatrix block = effcode_feature_as_list(input);
    const gsize window = self->params->window, reach = (window - 1) * self->params->lag;
    self->n_heard += self->n_in_block;
    self->n_in_block = block.rows;
    if (window == 1)
        return effcode_feature_ref(input);

    EffcodeLayout layout = input->layout;
    layout.channels *= window;
    EffcodeFeature *embedded = effcode_feature_new(input->name, layout, NULL);
    if (self->history.data == NULL && block.rows > 0) {
        self->history = ec_matrix_reserve(reach, block.columns);
        for (gsize r = 0; r < reach; r++)
            effcode_matrix_copy(effcode_matrix_rows(self->history, r, 1),
                                effcode_matrix_rows(block, 0, 1));
    }
    if (block.rows == 0)
        return embedded;
    g_auto(EffcodeMatrix) all = ec_matrix_reserve(reach + block.rows, block.columns);
    effcode_matrix_copy(effcode_matrix_rows(all, 0, reach), self->history);
    effcode_matrix_copy(effcode_matrix_rows(all, reach, block.rows), block);
    for (gsize k = 0; k < window; k++)
        effcode_matrix_copy(effcode_matrix_columns(effcode_feature_as_list(embedded),
                                                   k * block.columns, block.columns),
                            effcode_matrix_rows(all, reach - k * self->params->lag, block.rows));
    effcode_matrix_copy(self->history, effcode_matrix_rows(all, block.rows, reach));
    return embedded;
}

EffcodeFeature *ec_senses_read(EcSenses *self, const EffcodeFeature *input)
{
    const EcNetwork *network = self->network;
    const EffcodePooling pooling = self->params->pooling;
    if (network->input == EC_SLOW_ON_SAMPLES)
        return embed(self, input);
    if (network->input == EC_SLOW_ON_FRAMES)
        return pool(input,
                    effcode_layout_of_pixels(network->side, network->side, network->n_channels),
                    pooling);
    if (network->n_channels == 1)
        return pooling == EFFCODE_POOLING_ENERGY ? pool(input, input->layout, pooling)
                                                 : effcode_feature_ref(input);
    const guint size = self->params->patch_size;
    return pool(input, effcode_layout_of_tiles(input->layout, size, size, network->n_channels),
                pooling);
}

/* Lessons */

static EffcodeFeature *make_sight(const EffcodeFrame *frame, const EffcodeFeature *input)
{
    const EffcodeFeature *luma = effcode_frame_find(frame, EFFCODE_LUMA);
    const EffcodeFeature *picture = luma != NULL ? luma : input;
    if (picture->layout.channels != 1)
        return NULL;
    return pool(picture, effcode_layout_of_pixels(EC_SIGHT_SIDE, EC_SIGHT_SIDE, 1),
                EFFCODE_POOLING_MEAN);
}

/* A place along one axis, and where it drifts to. */
static void choose_places(GRand *rand, gsize length, guint size, guint drift, gssize places[2])
{
    const gint32 last = (gint32)(MAX(length, size) - size);
    const gint32 reach = MIN((gint32)drift, last);
    const gint32 move = g_rand_int_range(rand, -reach, reach + 1);
    places[0] = g_rand_int_range(rand, MAX(-move, 0), MIN(last - move, last) + 1);
    places[1] = places[0] + move;
}

/* Two steps, [2, pairs, patch]. The drift stands for eye movements: before a fixed camera most
 * patches never change, and any function of them is slow. A patch of pixels loses its mean, so the
 * filters ignore brightness. */
static EffcodeFeature *sample_pairs(EcSenses *self, const EffcodeFeature *const views[2])
{
    const EcStage *stage = &self->network->stages[0];
    const gboolean has_pixels = self->network->n_channels == 1 && stage->window > 1;
    const guint drift = has_pixels ? self->params->drift : 0;
    EffcodeFeature *pairs = effcode_feature_new(
        views[1]->name, effcode_layout_of_pixels(EC_PAIRS_AT_A_TIME, 2, stage->n_inputs), NULL);
    const EffcodeMatrix patches = effcode_feature_as_list(pairs);

    for (gsize i = 0; i < EC_PAIRS_AT_A_TIME; i++) {
        gssize rows[2], columns[2];
        choose_places(self->rand, views[1]->layout.rows, stage->window, drift, rows);
        choose_places(self->rand, views[1]->layout.columns, stage->window, drift, columns);
        for (gsize t = 0; t < 2; t++)
            ec_cut_patch(effcode_matrix_row(patches, t * EC_PAIRS_AT_A_TIME + i), views[t], rows[t],
                         columns[t], stage->window);
    }
    if (has_pixels)
        ec_remove_means(patches);
    return pairs;
}

static void teach_patches(EcSenses *self, EcLesson *lesson, const EffcodeFeature *seen,
                          double seconds)
{
    const EffcodeLayerParams *layer = &self->params->layer;
    const gboolean drifts_alone = layer->source == EFFCODE_SOURCE_STILLS &&
                                  self->network->n_channels == 1 && self->params->drift > 0;
    const EffcodeFeature *const views[] = {drifts_alone ? seen : self->last, seen};
    const guint effort = drifts_alone   ? BATCH_EFFORT * BATCH_EFFORT
                         : layer->batch ? BATCH_EFFORT
                                        : 1;
    for (guint i = 0; i < effort && views[0] != NULL; i++)
        ec_lesson_add(lesson, (EcLessonItem){.input = sample_pairs(self, views),
                                             .seconds = seconds / effort});
}

/* Windows that reach back before the signal began are left out. */
static void teach_samples(const EcSenses *self, EcLesson *lesson, const EffcodeFeature *seen,
                          double seconds)
{
    const gsize reach = (gsize)(self->params->window - 1) * self->params->lag;
    const gsize n_early = reach - MIN(self->n_heard, reach);
    const gsize row_bytes = seen->layout.channels * sizeof(float);
    if (n_early >= self->n_in_block)
        return;
    const gsize n = self->n_in_block - n_early;
    g_autoptr(GBytes) bytes =
        g_bytes_new_from_bytes(seen->bytes, n_early * row_bytes, n * row_bytes);
    const EffcodeLayout layout = effcode_layout_of_pixels(1, n, seen->layout.channels);
    ec_lesson_add(lesson, (EcLessonItem){effcode_feature_new(seen->name, layout, bytes),
                                         .follows_on = self->last != NULL && self->n_heard > reach,
                                         .seconds = seconds});
}

void ec_senses_teach(EcSenses *self, EcLesson *lesson, const EffcodeFrame *frame,
                     const EffcodeFeature *input, const EffcodeFeature *seen, double seconds)
{
    if (self->network->input == EC_SLOW_ON_PATCHES)
        teach_patches(self, lesson, seen, seconds);
    else if (self->network->input == EC_SLOW_ON_SAMPLES)
        teach_samples(self, lesson, seen, seconds);
    else
        ec_lesson_add(lesson, (EcLessonItem){effcode_feature_ref(seen),
                                             self->n_taught++ % FRAMES_PER_SIGHT == 0
                                                 ? make_sight(frame, input)
                                                 : NULL,
                                             self->last != NULL, seconds});
    ec_senses_skip(self);
    self->last = effcode_feature_ref(seen);
}
