/* Trains a slow network, a lesson at a time. A lesson goes up through the stages: each adds it to
 * its statistics, is solved, and hands it on through its new weights.
 *
 * When a stage turns, the statistics of those above it go stale. Worse, the turn is itself a slow
 * signal, which they would learn. So a hierarchy keeps its lessons, and at each update reviews them
 * all from the bottom up. Running sums serve where there is one stage, and for patches, whose first
 * stage hardly turns and whose samples are far too many to tell one lesson from another. */
#pragma once

#include "slow/lesson.h"
#include "slow/moments.h"
#include "slow/network.h"
#include "slow/stimuli.h"

/* Pairs of patches in an item. */
#define EC_PAIRS_AT_A_TIME 128

typedef struct {
    /* To read. */
    EcWeights weights;
    double *slowness; /* of the top stage's outputs */
    gsize n_found;    /* how many of those vary */
    double n_changes; /* what the stage that was solved last had seen */
    double evidence;  /* seconds that the statistics are worth */

    /* Private. */
    const EcNetwork *network;
    const EffcodeSlowParams *params;
    EcMoments *moments[EC_MAX_STAGES];
    double unforgotten[EC_MAX_STAGES]; /* seconds since those were last aged */
    EcLesson past;
    EcPreferences preferences;
} EcTrainer;

/* `network` and `params` must outlive it. It starts from a copy of `weights`. */
EcTrainer *ec_trainer_new(const EcNetwork *network, const EffcodeSlowParams *params,
                          const EcWeights *weights);
void ec_trainer_free(EcTrainer *self);

static inline gboolean ec_network_reviews(const EcNetwork *network)
{
    return network->n_stages > 1 && network->input != EC_SLOW_ON_PATCHES;
}

/* Each of these uses up the lesson. Without `solves` the weights stay as they are. */

void ec_trainer_study(EcTrainer *self, EcLesson *lesson, gboolean solves, EcWorkers *workers);

/* For a signal that can be had again, and is too long to keep: only this stage learns. `stage` may
 * be n_stages, for a pass that notes what the outputs prefer. */
void ec_trainer_study_stage(EcTrainer *self, EcLesson *lesson, guint stage, gboolean solves,
                            EcWorkers *workers);

/* Allocates a model of what it has learned. */
EffcodeModel *ec_trainer_make_model(const EcTrainer *self);
