#include <effcode/activity.h>

#include <math.h>

#include "stats/voice-levels.h"

/* Seconds. */
#define SMOOTHING 0.04     /* to each side: about a syllable in all */
#define ECHO_DURATION 0.3  /* for which a loud sound accounts for faint ones after it */
#define LONGEST_PAUSE 0.35 /* within a turn */
#define SHORTEST_TURN 0.15

/* Ratios of power that a channel's own sound must pass. */
#define OVER_NOISE 4.0F   /* +6 dB over its noise floor */
#define OF_TOTAL 0.6F     /* most of what is in the channel */
#define OF_OTHERS 0.01F   /* -20 dB from what another channel has just had */
#define OF_LOUDEST 0.001F /* -30 dB from its own loudest */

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

/* The own power that a channel needs anywhere. */
static float find_threshold(const EffcodeSpectrogram *sources, guint channel, gsize n_columns)
{
    float loudest = 0;
    for (gsize column = 0; column < n_columns; column++) {
        const EffcodeMatrix levels = around(sources, channel, column, ECHO_DURATION, ECHO_DURATION);
        loudest = fmaxf(loudest, mean_level(levels, EC_VOICE_OWN));
    }
    return fmaxf(OF_LOUDEST * loudest,
                 OVER_NOISE * ec_spectrogram_get_noise_floor(sources, channel));
}

static gboolean speaks(const EffcodeSpectrogram *sources, guint channel, gsize column,
                       float threshold)
{
    const EffcodeMatrix now = around(sources, channel, column, SMOOTHING, SMOOTHING);
    const float own = mean_level(now, EC_VOICE_OWN);
    if (own <= threshold || own < OF_TOTAL * mean_level(now, EC_VOICE_TOTAL))
        return FALSE;

    for (guint other = 0; other < effcode_spectrogram_get_info(sources).n_channels; other++) {
        const EffcodeMatrix lately = around(sources, other, column, ECHO_DURATION, SMOOTHING);
        if (other != channel && own < OF_OTHERS * mean_level(lately, EC_VOICE_TOTAL))
            return FALSE;
    }
    return TRUE;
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
    const float threshold = find_threshold(sources, channel, n_columns);

    GArray *turns = g_array_new(FALSE, FALSE, sizeof(EffcodeTurn));
    EffcodeTurn turn = {0};
    for (gsize column = 0; column < n_columns; column++) {
        if (!speaks(sources, channel, column, threshold))
            continue;
        const double start = (double)column * info.column_duration;
        if (turn.end == 0 || start - turn.end > LONGEST_PAUSE) {
            keep_if_long(turns, turn);
            turn.start = start;
        }
        turn.end = fmin(start + info.column_duration, info.duration);
    }
    keep_if_long(turns, turn);
    return turns;
}
