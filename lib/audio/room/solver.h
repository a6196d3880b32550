/* The model that `room` and `auto` carry from one scene to the next.
 *
 * Each scene refines the filters that there are. The first, and any that seems to have changed, is
 * also solved afresh, and the contrast decides between the two. `auto` tries ICA before either. */
#pragma once

#include "audio/instant.h"
#include "audio/room/solution.h"
#include "audio/room/verdict.h"

typedef struct {
    EffcodeSeparatorParams params;
    guint rate;
    gsize reach;    /* the most taps to each side */
    EcInstant *ica; /* NULL unless the method is auto */
    gboolean is_a_room;

    EcSolution model; /* without filters until there is one */
    guint32 known;    /* a bit for each output whose source the filters have heard */
    guint n_checks_left;
    EffcodeMatrix certainty;
    EffcodeMatrix errors; /* for ec_wiener_set_errors() */
    EffcodeMatrix places; /* of all who were ever heard */
    EcVerdict verdict;
} EcSolver;

/* How far the model is to be trusted with a scene. */
typedef enum {
    EC_TRUST_NONE,     /* it rests on less sound than the scene has, and only names the outputs */
    EC_TRUST_SHAKEN,   /* something has changed, so fresh filters are tried */
    EC_TRUST_COMPLETE, /* fresh filters are tried if the scene calls for it */
} EcTrust;

/* How to go about a scene. */
typedef struct {
    const EcLesson *lesson; /* that holds its samples */
    guint fresh_rounds;     /* of refinement */
    guint further_rounds;
    EcTrust trust;
    gboolean guides_bass; /* see EcBins; it gains nothing with the shorter windows of live scenes */
} EcPlan;

EcSolver *ec_solver_new(const EffcodeSeparatorParams *params, guint rate, gsize reach,
                        EcWorkers *workers);
void ec_solver_free(EcSolver *self);

/* Returns FALSE, and leaves the model alone, if the scene has too little sound. */
gboolean ec_solver_update(EcSolver *self, const EcScene *scene, const EcPlan *plan);

/* What refining the model's filters takes, but for the number of rounds. */
EcRefinement ec_solver_describe_refinement(const EcSolver *self);

EffcodeSeparatorStatus ec_solver_get_status(const EcSolver *self);

/* All but the filters, which the stream saves. */
void ec_solver_save(const EcSolver *self, EffcodeModel *file);

/* For a new solver. `filters` are the file's, at the solver's rate. */
gboolean ec_solver_load(EcSolver *self, const EffcodeModel *file, const EcFilterBank *filters,
                        GError **error);
