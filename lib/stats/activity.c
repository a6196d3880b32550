#include <effcode/activity.h>

#include <math.h>

#include "stats/speaking.h"

/* Seconds. */
#define SMOOTHING 0.04 /* to each side: about a syllable in all */
#define SHORTEST_TURN 0.15

/* The columns up to `before` and `after` seconds from `column`. */
static EffcodeMatrix around(const EffcodeSpectrogram *sources, guint channel, gsize column,
                            double before, double after)
{
    const EffcodeMatrix levels = ec_spectrogram_get_voice_levels(sources, channel);
    const double step = effcode_spectrogram_get_info(sources).column_duration;
    const gsize first = column - MIN(column, (gsize)(before / step));
    const gsize end = MIN(column + (gsize)(after / step) + 1, levels.rows);
    return effcode_matrix_rows(levels, first, end - first);
}

static float mean_level(EffcodeMatrix levels, EcVoiceLevel level)
{
    float sum = 0;
    for (gsize r = 0; r < levels.rows; r++)
        sum += effcode_matrix_row(levels, r)[level];
    return sum / (float)levels.rows;
}

static float find_loudest(const EffcodeSpectrogram *sources, guint channel, gsize n_columns)
{
    float loudest = 0;
    for (gsize column = 0; column < n_columns; column++) {
        const EffcodeMatrix levels =
            around(sources, channel, column, EC_ECHO_DURATION, EC_ECHO_DURATION);
        loudest = fmaxf(loudest, mean_level(levels, EC_VOICE_OWN));
    }
    return loudest;
}

/* `evidence` has the channel's noise and its loudest. */
static gboolean speaks(const EffcodeSpectrogram *sources, guint channel, gsize column,
                       EcSpeechEvidence evidence)
{
    const EffcodeMatrix now = around(sources, channel, column, SMOOTHING, SMOOTHING);
    evidence.own = mean_level(now, EC_VOICE_OWN);
    evidence.total = mean_level(now, EC_VOICE_TOTAL);
    for (guint other = 0; other < effcode_spectrogram_get_info(sources).n_channels; other++) {
        const EffcodeMatrix lately = around(sources, other, column, EC_ECHO_DURATION, SMOOTHING);
        if (other != channel)
            evidence.others = fmaxf(evidence.others, mean_level(lately, EC_VOICE_TOTAL));
    }
    return ec_is_speech(evidence);
}

static void keep_if_long(GArray *turns, EffcodeTurn turn)
{
    if (turn.end - turn.start >= SHORTEST_TURN)
        g_array_append_val(turns, turn);
}

GArray *effcode_activity_find_turns(const EffcodeSpectrogram *sources, guint channel)
{
    const EffcodeSpectrogramInfo info = effcode_spectrogram_get_info(sources);
    const gsize n_columns = ec_spectrogram_get_voice_levels(sources, channel).rows;
    const EcSpeechEvidence evidence = {.noise = ec_spectrogram_get_noise_floor(sources, channel),
                                       .loudest = find_loudest(sources, channel, n_columns)};

    GArray *turns = g_array_new(FALSE, FALSE, sizeof(EffcodeTurn));
    EffcodeTurn turn = {0};
    for (gsize column = 0; column < n_columns; column++) {
        if (!speaks(sources, channel, column, evidence))
            continue;
        const double start = (double)column * info.column_duration;
        if (turn.end == 0 || start - turn.end > EC_LONGEST_PAUSE) {
            keep_if_long(turns, turn);
            turn.start = start;
        }
        turn.end = fmin(start + info.column_duration, info.duration);
    }
    keep_if_long(turns, turn);
    return turns;
}
