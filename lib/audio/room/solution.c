#include "audio/room/solution.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "audio/room/places.h"
#include "audio/room/rough.h"
#include "audio/screening.h"
#include "linear/assignment.h"

void ec_solution_clear(EcSolution *self)
{
    ec_refined_clear(&self->refined);
    effcode_matrix_clear(&self->places);
}

/* Gives each output the source that is strongest at its microphone. A sum of logarithms favours no
 * order for the microphones' gains or the sources' loudness. */
static void match_mics(const EcReference *old, EffcodeMatrix powers, guint *order)
{
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(old->n_sources, old->n_sources);
    for (gsize output = 0; output < scores.rows; output++) {
        for (gsize source = 0; source < scores.columns; source++)
            effcode_matrix_row(scores, output)[source] =
                logf(effcode_matrix_row(powers, old->mic[output])[source] + FLT_MIN);
    }
    ec_assign(scores, order);
}

/* Changes `fresh->order` from the microphones'. Returns whether it corrects the model's. */
static gboolean choose_order(EcReference *fresh, const EcSources *sources, const EcScene *scene,
                             const EcSolution *model, EffcodeMatrix known)
{
    const guint n = fresh->n_sources;
    const guint32 talkers = ec_find_talkers(sources->places);
    const gboolean had_own_mics = ec_has_own_mics(model->reference.mic, n);
    g_autoptr(EcFilterBank) filters = sources->project(sources->data, fresh->mic);
    guint by_sound[EFFCODE_MAX_CHANNELS];
    gboolean corrects = FALSE;

    ec_match_outputs(scene, model->refined.filters, filters, n, by_sound);
    /* A lone talker's echoes may seem to have a microphone too, which proves nothing at once. */
    if (ec_has_own_mics(fresh->mic, n) && (had_own_mics || talkers == ec_all_channels(n))) {
        corrects = !had_own_mics;
    } else if (had_own_mics) {
        match_mics(&model->reference, sources->powers, fresh->order);
    } else {
        memcpy(fresh->order, by_sound, n * sizeof(guint));
        if (sources->places.rows > 0 && known.rows > 0)
            ec_match_places(known, sources->places, fresh->order);
    }
    for (guint output = 0; output < n; output++)
        corrects |= fresh->order[output] != by_sound[output] && talkers >> by_sound[output] & 1;
    return corrects;
}

/* An output stays at its microphone, unless another is clearly better for the source it gets. */
static EcReference carry_over(EcReference old, EffcodeMatrix powers, const guint *order)
{
    g_auto(EffcodeMatrix) by_output = effcode_matrix_new(powers.rows, powers.columns);
    for (gsize mic = 0; mic < powers.rows; mic++) {
        for (gsize output = 0; output < powers.columns; output++)
            effcode_matrix_row(by_output, mic)[output] =
                effcode_matrix_row(powers, mic)[order[output]];
    }
    ec_reference_update(&old, by_output, 0);
    return old;
}

EcSolution ec_solution_new(const EcSources *sources, const EcScene *scene, const EcSolution *model,
                           EffcodeMatrix known)
{
    const EcReference *old = &model->reference;
    EcReference fresh = ec_reference_new(old->rule, old->n_mics, old->n_sources);
    ec_reference_update(&fresh, sources->powers, INFINITY);
    EcSolution self = {.reference = ec_reference_by_output(&fresh)};

    if (model->refined.filters != NULL) {
        self.corrects = choose_order(&fresh, sources, scene, model, known);
        self.reference = carry_over(*old, sources->powers, fresh.order);
        for (guint output = 0; output < fresh.n_sources; output++)
            fresh.mic[fresh.order[output]] = self.reference.mic[output];
    }
    g_autoptr(EcFilterBank) filters = sources->project(sources->data, fresh.mic);
    self.refined.filters = ec_arrange_outputs(filters, fresh.order, self.reference.mic);
    self.places = ec_order_places(sources->places, fresh.order);
    return self;
}
