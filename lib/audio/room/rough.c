#include "audio/room/rough.h"

#include <math.h>
#include <string.h>

#include "audio/room/align.h"
#include "transform/fft.h"

/* Seconds. A longer window holds more of the echoes, and leaves fewer frames to learn from. */
#define LONGEST_WINDOW 0.512
#define WINDOW_STEP 0.002
#define LEAST_FRAMES 48
#define LEAST_SEEDED_FRAMES 56 /* those scenes are of talkers who move */
#define FRAMES_PER_MIC 14

/* Better order gives better variances, and those a better order. */
#define BROADBAND_ROUNDS 2
#define EARLY_ALIGNMENTS 2
#define ROUNDS_PER_ALIGNMENT 3
#define LAST_ROUNDS 2

/* With spare microphones the search starts among the strongest dimensions, and widens. */
#define FIRST_CAUTION 1e-2F
#define CAUTION_DECAY 0.1F

/* See EcBins. With spare microphones and no guidance, more of it leaves the order of a voice's
 * fundamental to chance. */
#define UNGUIDED_AMPLITUDE_WEIGHT 0.15F

/* After each early alignment, without and with spare microphones. With them, much guidance lets a
 * talker who is absent from a bin take another's echoes there. */
static const float guidances[2][EARLY_ALIGNMENTS] = {{0.98F, 0.98F}, {0.75F, 0}};

static gsize choose_window(const EcScene *scene, double least_frames)
{
    const double n_frames = MAX(least_frames, FRAMES_PER_MIC * (double)scene->samples.rows);
    const double seconds = fmin(LONGEST_WINDOW, 2 * scene->seconds / n_frames);
    const gsize n_steps = ec_fft_good_size(MAX((gsize)(seconds / WINDOW_STEP + 1e-3), 1));
    return ec_fft_near_size((double)n_steps * WINDOW_STEP * scene->rate, 2 * EC_BINS);
}

static void search(EcBins *bins, gboolean guides_bass)
{
    const gboolean has_spares = bins->n_mics > bins->n_sources;
    bins->caution = has_spares ? FIRST_CAUTION : 0;
    if (has_spares && !guides_bass)
        bins->amplitude_weight = UNGUIDED_AMPLITUDE_WEIGHT;
    ec_bins_iterate(bins, EC_VARIANCE_LAPLACE, BROADBAND_ROUNDS);
    ec_bins_iterate(bins, EC_VARIANCE_GAUSS, BROADBAND_ROUNDS);
    for (guint i = 0; i < EARLY_ALIGNMENTS; i++) {
        ec_align(bins);
        bins->caution *= CAUTION_DECAY;
        bins->guidance = guides_bass ? guidances[has_spares][i] : 0;
        ec_bins_iterate(bins, EC_VARIANCE_LOCAL, ROUNDS_PER_ALIGNMENT);
    }
    bins->guidance = 0;
}

EcBins *ec_separate_roughly(const EcScene *scene, guint n_sources, const EcFilterBank *seed,
                            gboolean guides_bass)
{
    EcBins *bins =
        ec_bins_new(scene->samples, scene->gain, scene->rate, n_sources,
                    choose_window(scene, seed != NULL ? LEAST_SEEDED_FRAMES : LEAST_FRAMES),
                    (double)scene->n_bands * ec_scene_band_width(scene->rate), scene->workers);
    if (seed != NULL) {
        ec_bins_seed(bins, seed);
        ec_bins_iterate(bins, EC_VARIANCE_GAUSS, 1);
        ec_bins_iterate(bins, EC_VARIANCE_LOCAL, LAST_ROUNDS);
    } else {
        search(bins, guides_bass);
    }
    ec_align(bins);
    bins->caution *= CAUTION_DECAY;
    ec_bins_iterate(bins, EC_VARIANCE_LOCAL, LAST_ROUNDS);
    return bins;
}

gboolean ec_is_one_mic(const guint *mics, guint n_sources)
{
    for (guint source = 1; source < n_sources; source++) {
        if (mics[source] != mics[0])
            return FALSE;
    }
    return TRUE;
}

EcFilterBank *ec_arrange_outputs(const EcFilterBank *sources, const guint *order, const guint *mics)
{
    const guint n = sources->n_outputs;
    const guint n_mics = sources->n_inputs;
    EcFilterBank *self = ec_filter_bank_pick(sources, order, n, ec_count_outputs(n, n_mics));
    if (self->n_outputs == n || !ec_is_one_mic(mics, n))
        return self;

    ec_filter_bank_taps(self, n, mics[0])[self->lead] = 1;
    for (gsize row = 0; row < sources->taps.rows; row++) {
        float *background = ec_filter_bank_taps(self, n, row % n_mics);
        for (gsize tap = 0; tap < self->taps.columns; tap++)
            background[tap] -= effcode_matrix_row(self->taps, row)[tap];
    }
    return self;
}
