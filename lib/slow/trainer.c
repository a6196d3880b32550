#include "slow/trainer.h"

#include <math.h>

#include "core/model.h"
#include "kinds.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "slow/solve.h"

/* Of pictures from 0 to 1, and of the outputs of stages: far below any camera's noise, and above
 * the rounding of floats. */
#define LEAST_PICTURE_CHANGE 1e-9

#define AGEINGS_PER_MEMORY 16
#define KEPT_MEMORIES 2 /* past which a frame has a seventh of its weight */
#define MOST_KEPT_BYTES ((gsize)128 << 20)

/* On which the outputs before and after a review are compared. */
#define N_WITNESSES 1024

EcTrainer *ec_trainer_new(const EcNetwork *network, const EffcodeSlowParams *params,
                          const EcWeights *weights)
{
    EcTrainer *self = g_new(EcTrainer, 1);
    *self = (EcTrainer){.weights = ec_weights_duplicate(weights),
                        .slowness = g_new0(double, params->n_components),
                        .network = network,
                        .params = params};
    return self;
}

void ec_trainer_free(EcTrainer *self)
{
    for (guint i = 0; i < EC_MAX_STAGES; i++)
        g_clear_pointer(&self->moments[i], ec_moments_free);
    ec_weights_clear(&self->weights);
    ec_lesson_clear(&self->past);
    ec_preferences_clear(&self->preferences);
    g_free(self->slowness);
    g_free(self);
}

/* The steps of a lesson */

static EcMoments *get_moments(EcTrainer *self, guint index)
{
    const EcStage *stage = &self->network->stages[index];
    const gsize n_series =
        self->network->input == EC_SLOW_ON_PATCHES ? EC_PAIRS_AT_A_TIME : stage->n_means;
    if (self->moments[index] == NULL)
        self->moments[index] = ec_moments_new(stage, n_series, self->network->run);
    return self->moments[index];
}

static void accumulate(EcTrainer *self, const EcLesson *lesson, guint stage, EcWorkers *workers)
{
    EcMoments *moments = get_moments(self, stage);
    const double memory = self->params->layer.memory;
    for (gsize i = 0; i < lesson->n_items; i++) {
        if (self->unforgotten[stage] > memory / AGEINGS_PER_MEMORY) {
            ec_moments_forget(moments, exp(-self->unforgotten[stage] / memory));
            self->unforgotten[stage] = 0;
        }
        self->unforgotten[stage] += lesson->items[i].seconds;
        if (!lesson->items[i].follows_on)
            ec_moments_break(moments, workers);
        ec_moments_feed(moments, lesson->items[i].input, workers);
    }
}

/* `likeness` is as for ec_solve_stage(). Returns how far the outputs turned. */
static double solve(EcTrainer *self, guint index, EffcodeMatrix64 likeness, EcWorkers *workers)
{
    const EcNetwork *network = self->network;
    const EcStage *stage = &network->stages[index];
    const EcSolveParams params = {
        self->params->regularization,
        network->input == EC_SLOW_ON_SAMPLES ? 0 : LEAST_PICTURE_CHANGE,
        stage == ec_network_top(network),
        likeness,
    };
    g_auto(EcSlowStatistics) statistics = ec_moments_get(get_moments(self, index), workers);
    g_autofree double *hidden_slowness = g_new(double, stage->n_outputs);
    const EcSolution solution =
        ec_solve_stage(stage, &statistics, params, &self->weights.stages[index],
                       params.is_top ? self->slowness : hidden_slowness);
    self->n_changes = statistics.n_changes;
    if (params.is_top)
        self->n_found = solution.n_found;
    return solution.turn;
}

typedef struct {
    const EcTrainer *trainer;
    const EcLesson *lesson;
    guint stage;
} Handing;

static void hand_item_on(gpointer job, gsize index, G_GNUC_UNUSED guint worker)
{
    const Handing *handing = job;
    EcLessonItem *item = &handing->lesson->items[index];
    g_autoptr(EffcodeFeature) input = item->input;
    item->input = ec_stage_apply(&handing->trainer->network->stages[handing->stage],
                                 &handing->trainer->weights.stages[handing->stage], input, NULL);
}

/* Takes a lesson for stage `first` through those before `end`. */
static void hand_on(const EcTrainer *self, const EcLesson *lesson, guint first, guint end,
                    EcWorkers *workers)
{
    for (guint stage = first; stage < end; stage++)
        ec_workers_run(workers, hand_item_on, &(Handing){self, lesson, stage}, lesson->n_items);
}

/* Of a lesson for the top stage. */
static void note_preferences(EcTrainer *self, const EcLesson *lesson)
{
    const guint top = self->network->n_stages - 1;
    for (gsize i = 0; i < lesson->n_items; i++) {
        if (lesson->items[i].sight == NULL)
            continue;
        g_autoptr(EffcodeFeature) outputs = ec_stage_apply(
            &self->network->stages[top], &self->weights.stages[top], lesson->items[i].input, NULL);
        ec_preferences_add(&self->preferences, outputs, lesson->items[i].sight);
    }
}

/* Reviewing */

/* Allocates the covariance of the `old_outputs` with what the top stage now sees of the same items,
 * which are every `step`th of `lesson`. */
static EffcodeMatrix64 compare(const EcStage *top, const EcLesson *old_outputs,
                               const EcLesson *lesson, gsize step)
{
    const gsize n_items = old_outputs->n_items, each = MAX(N_WITNESSES / n_items, 1);
    g_auto(EffcodeMatrix) outputs = effcode_matrix_new(n_items * each, top->n_outputs);
    g_auto(EffcodeMatrix) seen = effcode_matrix_new(outputs.rows, ec_stage_count_dimensions(top));
    gsize n = 0;
    for (gsize i = 0; i < n_items; i++) {
        const EffcodeMatrix rows = effcode_feature_as_list(old_outputs->items[i].input);
        for (gsize k = 0, count = MIN(each, rows.rows); k < count; k++, n++) {
            const gsize r = k * rows.rows / count;
            effcode_matrix_copy(effcode_matrix_rows(outputs, n, 1),
                                effcode_matrix_rows(rows, r, 1));
            ec_stage_gather(top, effcode_matrix_rows(seen, n, 1), lesson->items[i * step].input, r);
        }
    }
    g_auto(EffcodeMatrix64) wide_outputs =
        effcode_matrix64_from_floats(effcode_matrix_rows(outputs, 0, n));
    g_auto(EffcodeMatrix64) wide_seen =
        effcode_matrix64_from_floats(effcode_matrix_rows(seen, 0, n));
    g_auto(EffcodeMatrix64) centred = ec_transposed(wide_outputs);
    for (gsize unit = 0; unit < centred.rows; unit++) {
        double mean = 0;
        for (gsize t = 0; t < n; t++)
            mean += EC_AT(centred, unit, t) / (double)n;
        for (gsize t = 0; t < n; t++)
            EC_AT(centred, unit, t) = (EC_AT(centred, unit, t) - mean) / (double)n;
    }
    return ec_product(centred, wide_seen);
}

/* Learns the network anew from a lesson, which it changes. If that finds nothing, as in a scene
 * that is quite still, the weights stay as they were. */
static void review(EcTrainer *self, const EcLesson *lesson, EcWorkers *workers)
{
    const EcNetwork *network = self->network;
    const guint top = network->n_stages - 1;
    const gsize step = (lesson->n_items - 1) / N_WITNESSES + 1;
    g_auto(EcWeights) old_weights = ec_weights_duplicate(&self->weights);
    g_auto(EcLesson) old_outputs = {0};
    ec_lesson_add_from(&old_outputs, lesson, step);
    hand_on(self, &old_outputs, 0, top + 1, workers);

    for (guint index = 0; index <= top; index++) {
        const EcStage *stage = &network->stages[index];
        accumulate(self, lesson, index, workers);
        g_auto(EffcodeMatrix64) likeness =
            index == top ? compare(stage, &old_outputs, lesson, step) : (EffcodeMatrix64){0};
        solve(self, index, likeness, workers);
        g_clear_pointer(&self->moments[index], ec_moments_free);
        hand_on(self, lesson, index, MIN(index + 1, top), workers);
    }
    ec_preferences_clear(&self->preferences);
    note_preferences(self, lesson);
    if (self->n_found == 0) {
        ec_weights_clear(&self->weights);
        self->weights = ec_weights_duplicate(&old_weights);
    }
}

static void keep_and_review(EcTrainer *self, EcLesson *lesson, gboolean solves, EcWorkers *workers)
{
    ec_lesson_add_from(&self->past, lesson, 1);
    if (!self->params->layer.batch)
        ec_lesson_trim(&self->past, KEPT_MEMORIES * self->params->layer.memory, MOST_KEPT_BYTES);
    self->evidence = self->past.seconds;
    if (!solves || self->past.n_items == 0)
        return;
    g_auto(EcLesson) all = {0};
    ec_lesson_add_from(&all, &self->past, 1);
    review(self, &all, workers);
}

/* Running sums */

static void add_to_sums(EcTrainer *self, const EcLesson *lesson, gboolean solves,
                        EcWorkers *workers)
{
    const guint top = self->network->n_stages - 1;
    double turn = 0;
    for (guint stage = 0; stage <= top; stage++) {
        if (turn > 0)
            ec_moments_forget(get_moments(self, stage), 1 - turn);
        accumulate(self, lesson, stage, workers);
        if (solves)
            turn = solve(self, stage, (EffcodeMatrix64){0}, workers);
        hand_on(self, lesson, stage, MIN(stage + 1, top), workers);
    }
    self->evidence =
        self->evidence * exp(-lesson->seconds / self->params->layer.memory) + lesson->seconds;
}

void ec_trainer_study(EcTrainer *self, EcLesson *lesson, gboolean solves, EcWorkers *workers)
{
    if (ec_network_reviews(self->network))
        keep_and_review(self, lesson, solves, workers);
    else
        add_to_sums(self, lesson, solves, workers);
    ec_lesson_clear(lesson);
}

void ec_trainer_study_stage(EcTrainer *self, EcLesson *lesson, guint stage, gboolean solves,
                            EcWorkers *workers)
{
    const guint top = self->network->n_stages - 1;
    hand_on(self, lesson, 0, MIN(stage, top), workers);
    if (stage > top) {
        note_preferences(self, lesson);
    } else {
        accumulate(self, lesson, stage, workers);
        if (solves)
            solve(self, stage, (EffcodeMatrix64){0}, workers);
    }
    if (stage == top)
        self->evidence += lesson->seconds;
    ec_lesson_clear(lesson);
}

EffcodeModel *ec_trainer_make_model(const EcTrainer *self)
{
    const gsize n_components = self->params->n_components;
    EffcodeModel *model = ec_model_new(ec_slow_kind.name);
    ec_weights_store(self->network, &self->weights, model);
    ec_store_values(model, "slowness", self->slowness, n_components, n_components);
    ec_model_set_double(model, "evidence", self->evidence);
    if (self->network->input == EC_SLOW_ON_FRAMES)
        ec_preferences_store(&self->preferences, model);
    else if (self->network->input == EC_SLOW_ON_PATCHES)
        ec_store_optimal_stimuli(self->network, &self->weights, model);
    return model;
}
