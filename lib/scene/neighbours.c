/* The probe of how each value depends on its neighbour. Each channel is first brought to zero mean
 * and unit variance, by its moments so far. */
#include <effcode/joint.h>
#include <math.h>

#include "core/pages.h"
#include "scene/probe.h"

#define N_BINS 33
#define REACH 4.0  /* deviations */
#define BLOCK 4096 /* floats that are fed at a time, where rows are shorter */

static const char *const names[] = {"right", "below", "channel"};

static EffcodeNeighbour choose_neighbour(const EcSubject *subject)
{
    const EffcodeLayout layout = subject->layout;
    const gboolean is_there[] = {layout.columns > 1, layout.rows > 1, layout.channels > 1};
    if (is_there[subject->params->neighbour])
        return subject->params->neighbour;
    return layout.channels > 1 ? EFFCODE_NEIGHBOUR_CHANNEL : EFFCODE_NEIGHBOUR_BELOW;
}

static void open_neighbours(gpointer state)
{
    *(EffcodeJoint **)state = effcode_joint_new(N_BINS, REACH);
}

static void close_neighbours(gpointer state)
{
    effcode_joint_free(*(EffcodeJoint **)state);
}

/* Allocates [means, gains], for each float of a row. */
static EffcodeMatrix make_standards(const EcSubject *subject)
{
    const EffcodeLayout layout = subject->layout;
    const EffcodeMatrix standards = ec_matrix_reserve(2, layout.columns * layout.channels);
    for (gsize c = 0; c < layout.channels; c++) {
        const float gain = (float)(1 / sqrt(subject->channels[c].central[2]));
        for (gsize i = c; i < standards.columns; i += layout.channels) {
            effcode_matrix_row(standards, 0)[i] = (float)subject->channels[c].mean;
            effcode_matrix_row(standards, 1)[i] = isfinite(gain) ? gain : 0;
        }
    }
    return standards;
}

/* Floats `first` to `first` + `n` - 1 of a row. */
static void standardise(float *restrict to, const float *row, EffcodeMatrix standards, gsize first,
                        gsize n)
{
    const float *means = standards.data + first, *gains = effcode_matrix_row(standards, 1) + first;
    for (gsize i = 0; i < n; i++)
        to[i] = (row[first + i] - means[i]) * gains[i];
}

static void observe_neighbours(gpointer state, const EcSubject *subject)
{
    EffcodeJoint *joint = *(EffcodeJoint **)state;
    const EffcodeNeighbour neighbour = choose_neighbour(subject);
    const EffcodeMatrix image = effcode_feature_as_image(subject->values);
    const gsize channels = subject->layout.channels;
    /* A row falls into spans, in which all floats but the last `right` have a neighbour. */
    const gsize down = neighbour == EFFCODE_NEIGHBOUR_BELOW;
    const gsize span = neighbour == EFFCODE_NEIGHBOUR_CHANNEL ? channels : image.columns;
    const gsize right = down ? 0 : neighbour == EFFCODE_NEIGHBOUR_RIGHT ? channels : 1;

    g_auto(EffcodeMatrix) standards = make_standards(subject);
    g_auto(EffcodeMatrix) pairs = ec_matrix_reserve(2, BLOCK + image.columns);
    float *a = pairs.data, *b = effcode_matrix_row(pairs, 1);
    gsize n = 0;
    effcode_joint_forget(joint, subject->retention);
    for (gsize r = subject->first; r + down < image.rows; r += subject->step) {
        for (gsize first = 0; first < image.columns; first += span, n += span - right) {
            standardise(a + n, effcode_matrix_row(image, r), standards, first, span - right);
            standardise(b + n, effcode_matrix_row(image, r + down), standards, first + right,
                        span - right);
        }
        if (n >= BLOCK) {
            effcode_joint_feed(joint, a, b, n, 1);
            n = 0;
        }
    }
    effcode_joint_feed(joint, a, b, n, 1);
}

static void report_neighbours(gpointer state, const EcSubject *subject, GVariantBuilder *notes)
{
    const EffcodeJoint *joint = *(EffcodeJoint **)state;
    const EffcodeDependence dependence = effcode_joint_get_dependence(joint);
    g_auto(EffcodeMatrix64) measured = effcode_joint_get(joint, EFFCODE_JOINT_MEASURED);
    g_auto(EffcodeMatrix64) conditional = effcode_joint_get(joint, EFFCODE_JOINT_CONDITIONAL);
    ec_note_text(notes, "neighbour", names[choose_neighbour(subject)]);
    ec_note_number(notes, "neighbour_correlation", dependence.correlation);
    ec_note_number(notes, "neighbour_magnitude_correlation", dependence.magnitude_correlation);
    ec_note_number(notes, "neighbour_information_bits", dependence.mutual_information);
    ec_note_number(notes, "joint_star", dependence.star);
    ec_note_number(notes, "independent_star", dependence.star_if_independent);
    ec_note_numbers(notes, "joint_range", (double[]){-REACH, REACH}, 2);
    ec_note_numbers(notes, "joint_histogram", measured.data, N_BINS * N_BINS);
    ec_note_numbers(notes, "conditional_histogram", conditional.data, N_BINS * N_BINS);
}

const EcProbe ec_neighbour_probe = {sizeof(EffcodeJoint *), NULL,
                                    open_neighbours,        close_neighbours,
                                    observe_neighbours,     report_neighbours};
