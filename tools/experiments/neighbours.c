/* Zetzsche: the responses of an even and an odd Gabor filter in one place. And Buccigrossi and
 * Simoncelli: those of one filter in two places. */
#include <effcode/cumulants.h>
#include <effcode/gabor.h>
#include <effcode/image.h>
#include <effcode/joint.h>
#include <effcode/scene-synth.h>
#include <math.h>

#include "draw/panels/statistics.h"
#include "experiments/table.h"

#define N_IMAGES 12
#define N_BINS 61
#define REACH 4.0
/* Pixels along the wave. The two filters overlap little, and are a quarter of a cycle apart. */
#define DISTANCE 10

static const EffcodeGabor gabor = {.frequency = 0.125, .octaves = 1.5, .spread = G_PI / 4};

/* Allocates the responses, with unit variance. */
static EffcodeMatrix respond(EffcodeMatrix image, double phase)
{
    const gsize size = effcode_gabor_get_size(gabor);
    g_auto(EffcodeMatrix) filter = effcode_matrix_new(size, size);
    const EffcodeMatrix responses =
        effcode_matrix_new(image.rows - size + 1, image.columns - size + 1);
    effcode_gabor_fill(gabor, phase, filter);
    effcode_correlate(responses, image, filter);

    EffcodeMoments moments = {0};
    for (gsize r = 0; r < responses.rows; r++)
        effcode_moments_feed(&moments, effcode_matrix_row(responses, r), responses.columns);
    const float gain = moments.central[2] > 1e-12 ? (float)(1 / sqrt(moments.central[2])) : 0;
    for (gsize i = 0; i < responses.rows * responses.stride; i++)
        responses.data[i] *= gain;
    return responses;
}

typedef struct {
    EffcodeJoint *phases; /* even against odd */
    EffcodeJoint *places;
} Pairs;

static void clear_pairs(Pairs *pairs)
{
    effcode_joint_free(pairs->phases);
    effcode_joint_free(pairs->places);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pairs, clear_pairs)

/* Each picture has its own gain, so that mixing dull and vivid ones makes no dependence. */
static Pairs collect_pairs(const GPtrArray *frames)
{
    const Pairs pairs = {effcode_joint_new(N_BINS, REACH), effcode_joint_new(N_BINS, REACH)};
    for (guint i = 0; i < frames->len; i++) {
        g_autoptr(EffcodeFeature) image = lab_read_image(frames, i);
        g_auto(EffcodeMatrix) even = respond(effcode_feature_as_image(image), 0);
        g_auto(EffcodeMatrix) odd = respond(effcode_feature_as_image(image), G_PI_2);
        for (gsize r = 0; r < even.rows; r++) {
            const float *row = effcode_matrix_row(even, r);
            effcode_joint_feed(pairs.phases, row, effcode_matrix_row(odd, r), even.columns, 1);
            effcode_joint_feed(pairs.places, row, row + DISTANCE, even.columns - DISTANCE, 1);
        }
    }
    return pairs;
}

static void show(const Lab *lab, EcBox box, const EffcodeJoint *joint, EffcodeJointView view)
{
    g_auto(EffcodeMatrix64) exact = effcode_joint_get(joint, view);
    g_auto(EffcodeMatrix) shares = effcode_matrix64_to_floats(exact);
    ec_draw_joint(lab->cr, box, shares, (EcScale){-REACH, REACH, .label = "deviations"},
                  view == EFFCODE_JOINT_CONDITIONAL);
}

static gboolean run(const Lab *lab, GError **error)
{
    g_autoptr(GPtrArray) frames = lab_copy_frames(lab, N_IMAGES);
    g_auto(Pairs) scene = collect_pairs(frames);
    EffcodeSceneSynthParams scrambler = effcode_scene_synth_defaults();
    if (!lab_filter(lab, frames, &scrambler.layer, error))
        return FALSE;
    g_auto(Pairs) noise = collect_pairs(frames);

    const EffcodeDependence phases = effcode_joint_get_dependence(scene.phases);
    const EffcodeDependence places = effcode_joint_get_dependence(scene.places);
    lab_note(lab, "correlation", phases.correlation);
    lab_note(lab, "magnitude_correlation", phases.magnitude_correlation);
    lab_note(lab, "information_bits", phases.mutual_information);
    lab_note(lab, "information_bits_without_phase",
             effcode_joint_get_dependence(noise.phases).mutual_information);
    lab_note(lab, "star", phases.star);
    lab_note(lab, "star_if_independent", phases.star_if_independent);
    lab_note(lab, "distant_correlation", places.correlation);
    lab_note(lab, "distant_magnitude_correlation", places.magnitude_correlation);

    show(lab, lab_add_section(lab, "Even and odd", "as measured: star %.2f", phases.star),
         scene.phases, EFFCODE_JOINT_MEASURED);
    show(lab, lab_add_section(lab, "If independent", "star %.2f", phases.star_if_independent),
         scene.phases, EFFCODE_JOINT_INDEPENDENT);
    show(lab, lab_add_section(lab, "Bow tie", "given a response %d pixels off", DISTANCE),
         scene.places, EFFCODE_JOINT_CONDITIONAL);
    return TRUE;
}

const Experiment neighbours_experiment = {
    "neighbours",
    "Uncorrelated but dependent",
    "The joint density of neighbouring Gabor responses is round, where the product of their "
    "marginals is a star.",
    EFFCODE_TRANSFER_LOG,
    64,
    run,
};
