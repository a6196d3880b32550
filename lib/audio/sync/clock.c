#include "audio/sync/clock.h"

#include <math.h>

#include "audio/sync/drift.h"
#include "audio/sync/tap.h"

/* Hz. Above half of this, speech is weak and the least movement changes its phase. */
#define RATE 16000

/* The longest excerpt, in seconds, and how many are spread over a long recording. */
#define EXCERPT 30.0
#define MAX_EXCERPTS 9

/* What may pass between the tracks of one recorder. Sound takes time from one microphone to the
 * next, and talkers who move pass for a ppm or two. */
typedef struct {
    double offset;      /* seconds */
    double least_drift; /* ppm; the range of the limit, which follows the standard error */
    double most_drift;
} Tolerance;

/* Separate devices hardly ever give the same rate and length to the frame, so that allows 10 m.
 * Otherwise the limits are where separation begins to suffer. */
static const Tolerance twins = {0.03, 2, 10};
static const Tolerance strangers = {0.01, 0.25, 5};

/* Unlike drift, movement makes the frequencies disagree: it stays within this many errors. */
#define EVIDENT_ERRORS 50

/* ppm that cost nothing, and are not worth a resampler. */
#define NEGLIGIBLE 0.02

typedef struct {
    const EcSurvey *surveys[2];
    EcWorkers *workers;
    guint rate;
    EffcodeClock clock; /* so far */
    double error;       /* of its drift */
} Pair;

/* A result, and the middle of its excerpt in seconds. */
typedef struct {
    EcDrift drift;
    double time;
} Measurement;

/* Both recordings, on the clock found so far. */
typedef struct {
    EcTap *taps[2];
    EffcodeMatrix excerpt; /* [2, n] */
    guint64 position;
} Reader;

static void reader_clear(Reader *self)
{
    g_clear_pointer(&self->taps[0], ec_tap_free);
    g_clear_pointer(&self->taps[1], ec_tap_free);
    effcode_matrix_clear(&self->excerpt);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static gboolean reader_init(Reader *self, const Pair *pair, gsize length, GError **error)
{
    self->excerpt = effcode_matrix_new(2, length);
    for (guint i = 0; i < 2; i++) {
        self->taps[i] = ec_tap_new(pair->surveys[i]->recording, pair->surveys[i]->channel,
                                   i > 0 ? pair->clock : (EffcodeClock){0}, pair->rate, error);
        if (self->taps[i] == NULL)
            return FALSE;
    }
    return TRUE;
}

/* Reads the excerpt that begins at `first`, which is not before the end of the last. */
static gboolean read_excerpt(Reader *self, guint64 first, GError **error)
{
    const gsize length = self->excerpt.columns;
    while (self->position < first + length) {
        const gsize count = self->position < first ? MIN(length, first - self->position) : length;
        for (guint i = 0; i < 2; i++) {
            if (!ec_tap_read(self->taps[i], effcode_matrix_row(self->excerpt, i), count, error))
                return FALSE;
        }
        self->position += count;
    }
    return TRUE;
}

static int compare_drifts(gconstpointer a, gconstpointer b)
{
    const double difference =
        ((const Measurement *)a)->drift.drift - ((const Measurement *)b)->drift.drift;
    return (difference > 0) - (difference < 0);
}

static double get_weight(const Measurement *measurement)
{
    return 1 / pow(measurement->drift.error + 1e-4, 2);
}

/* The weighted median, which excerpts with a walking talker do not move. */
static Measurement choose(Measurement *measurements, gsize count)
{
    double left = 0;
    qsort(measurements, count, sizeof *measurements, compare_drifts);
    for (gsize i = 0; i < count; i++)
        left += get_weight(&measurements[i]) / 2;
    gsize i = 0;
    while (i + 1 < count && (left -= get_weight(&measurements[i])) > 0)
        i++;
    return measurements[i];
}

/* Changes the clock so that the measurement would have found no drift and no delay. */
static void correct(Pair *self, Measurement found)
{
    const double true_rate = self->surveys[1]->recording->rate * (1 + self->clock.drift * 1e-6);
    const double offset = round(self->clock.offset * true_rate) / true_rate; /* as the tap had it */
    const double speed = 1 + found.drift.drift * 1e-6;
    const double elapsed = found.time + found.drift.delay / self->rate - offset;
    self->clock.offset = found.time - elapsed / speed;
    self->clock.drift = ((1 + self->clock.drift * 1e-6) * speed - 1) * 1e6;
    self->error = found.drift.error;
}

/* Corrects the clock from the time between `from` and `to` in which both run. That is cut into
 * excerpts, and those into runs, in each of which the first to tell anything is used. */
static gboolean improve(Pair *self, double from, double to, GError **error)
{
    from = fmax(from, fmax(self->clock.offset, 0));
    to = fmin(to, fmin(ec_survey_duration(self->surveys[0]),
                       ec_clock_end(self->clock, self->surveys[1])));
    if ((to - from) * self->rate < 1)
        return TRUE;
    const gsize n_excerpts = (gsize)ceil((to - from) / EXCERPT - 1e-6);
    const gsize length = (gsize)((to - from) * self->rate) / n_excerpts;
    g_auto(Reader) reader = {0};
    if (!reader_init(&reader, self, length, error))
        return FALSE;

    Measurement measurements[MAX_EXCERPTS];
    gsize count = 0;
    for (gsize i = 0, next_run = 0; i < n_excerpts; i++) {
        const gsize run = i * MAX_EXCERPTS / n_excerpts;
        const guint64 first = (guint64)(from * self->rate) + i * length;
        if (run < next_run)
            continue;
        if (!read_excerpt(&reader, first, error))
            return FALSE;
        const EcDrift drift = ec_drift_measure(reader.excerpt, self->workers);
        if (isfinite(drift.error)) {
            const double middle = ((double)first + (double)length / 2) / self->rate;
            measurements[count++] = (Measurement){drift, middle};
            next_run = run + 1;
        }
    }
    if (count > 0)
        correct(self, choose(measurements, count));
    return TRUE;
}

static gboolean is_one_recorder(const Pair *self)
{
    const Tolerance limits =
        ec_survey_is_twin(self->surveys[0], self->surveys[1]) ? twins : strangers;
    const double evident =
        CLAMP(EVIDENT_ERRORS * self->error, limits.least_drift, limits.most_drift);
    return fabs(self->clock.offset) < limits.offset && fabs(self->clock.drift) < evident;
}

gboolean ec_clock_find(EffcodeClock *clock, const EcSurvey *first, const EcSurvey *second,
                       EcLag lag, EcWorkers *workers, GError **error)
{
    Pair self = {
        .surveys = {first, second},
        .workers = workers,
        .rate = MIN(RATE, MIN(first->recording->rate, second->recording->rate)),
        .clock = {.offset = lag.offset},
        .error = INFINITY,
    };
    /* First where the lag is known to hold, and then, with the drift nearly gone, everywhere. */
    if (!improve(&self, lag.time - EXCERPT / 2, lag.time + EXCERPT / 2, error) ||
        !improve(&self, 0, INFINITY, error))
        return FALSE;
    g_debug("'%s': offset %.5f s, drift %.3f +- %.3f ppm", second->recording->name,
            self.clock.offset, self.clock.drift, self.error);

    if (fabs(self.clock.drift) < NEGLIGIBLE)
        self.clock.drift = 0;
    *clock = is_one_recorder(&self) ? (EffcodeClock){0} : self.clock;
    return TRUE;
}
