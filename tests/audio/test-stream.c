/* The engine, under a learner that answers with random filters and keeps a record. */
#include <math.h>
#include <semaphore.h>

#include "audio/backlog.h"
#include "audio/stream.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 8000
#define N_INPUTS 2
#define N_OUTPUTS 3
#define STAGE_DELAY 100

typedef struct {
    double latency; /* ms */
    gsize most_taps;
    guint n_cues; /* in each answer */
    gboolean staged;
    double reaction; /* s */
    gboolean real_time;
} Scenario;

typedef struct {
    EcLearner learner;
    guint n_cues;
    GRand *rand;
    gsize n_taught;
    sem_t *permits; /* NULL, or what each lesson waits for */
    guint n_published;
    GArray *lessons; /* their samples are no longer valid */
    GArray *cues;    /* in the signal's time, and with the starting filters first */
} Recorder;

/* The last output is a weighted sum, whatever the others are. */
static EcFilterBank *draw_filters(Recorder *self, gsize most_lead)
{
    const gsize n_taps = g_rand_int_range(self->rand, 0, MAX(self->learner.most_taps, 1)) + 1;
    const gsize lead = MIN(n_taps / 2, most_lead);
    EcFilterBank *filters = ec_filter_bank_new(N_OUTPUTS, N_INPUTS, n_taps, lead);
    g_auto(EffcodeMatrix) taps = test_noise((N_OUTPUTS - 1) * N_INPUTS, n_taps,
                                            1 / sqrt((double)n_taps), g_rand_int(self->rand));
    effcode_matrix_copy(effcode_matrix_rows(filters->taps, 0, taps.rows), taps);
    ec_filter_bank_taps(filters, N_OUTPUTS - 1, 1)[lead] = (float)g_rand_double(self->rand);
    return filters;
}

/* Fades last up to one and a half times the distance between cues, so some overlap. */
static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    Recorder *self = (Recorder *)learner;
    const gsize step = lesson->n_used / self->n_cues;
    if (self->permits != NULL)
        sem_wait(self->permits);
    g_array_append_val(self->lessons, *lesson);
    self->n_taught += lesson->n_new;
    for (guint i = 0; i < self->n_cues && step > 0; i++) {
        EcCue cue = {lesson->first_used + i * step,
                     (gsize)(g_rand_double_range(self->rand, 0, 1.5) * (double)step),
                     draw_filters(self, lesson->most_lead)};
        g_array_append_val(cues, cue);
        cue.start += self->n_taught - lesson->samples.columns;
        ec_filter_bank_ref(cue.filters);
        g_array_append_val(self->cues, cue);
    }
}

static EcFilterBank *get_filters(const EcLearner *learner)
{
    const GArray *cues = ((const Recorder *)learner)->cues;
    return ec_filter_bank_ref(g_array_index(cues, EcCue, cues->len - 1).filters);
}

static void publish(EcLearner *learner)
{
    ((Recorder *)learner)->n_published++;
}

static void free_recorder(EcLearner *learner)
{
    Recorder *self = (Recorder *)learner;
    for (guint i = 0; i < self->cues->len; i++)
        ec_filter_bank_unref(g_array_index(self->cues, EcCue, i).filters);
    g_array_unref(self->cues);
    g_array_unref(self->lessons);
    g_rand_free(self->rand);
    g_free(self);
}

static Recorder *new_recorder(const Scenario *scenario)
{
    static const EcLearnerClass class = {learn, get_filters, .free = free_recorder, publish};
    const gsize n_taps = scenario->most_taps;
    Recorder *self = g_new(Recorder, 1);
    *self = (Recorder){
        {&class, .period = 0.25, .history = 1, n_taps / 16, n_taps / 2, n_taps, scenario->reaction},
        scenario->n_cues,
        g_rand_new_with_seed(1),
        .lessons = g_array_new(FALSE, FALSE, sizeof(EcLesson)),
        .cues = g_array_new(FALSE, FALSE, sizeof(EcCue))};
    const EcCue first = {.filters = draw_filters(self, self->learner.least_lead)};
    g_array_append_val(self->cues, first);
    return self;
}

/* What the record says that the output should be. */
static EffcodeMatrix play_record(const Recorder *self, EffcodeMatrix input)
{
    const EffcodeMatrix result = effcode_matrix_new(N_OUTPUTS, input.columns);
    for (guint i = 0; i < self->cues->len; i++) {
        const EcCue *cue = &g_array_index(self->cues, EcCue, i);
        g_auto(EffcodeMatrix) heard = test_filter(cue->filters, input);
        for (gsize t = cue->start; t < input.columns; t++) {
            const double weight =
                cue->start == 0 ? 1 : MIN(((double)(t - cue->start) + 0.5) / (double)cue->fade, 1);
            for (gsize row = 0; row < N_OUTPUTS; row++) {
                float *sample = effcode_matrix_row(result, row) + t;
                *sample += (float)(weight * (effcode_matrix_row(heard, row)[t] - *sample));
            }
        }
    }
    return result;
}

/* A stage that holds frames back, and drops the last channel. */

typedef struct {
    EcStage stage;
    EcWorkers *workers;
    EcBacklog held;
} Delay;

static gsize release(Delay *self, gsize n_kept, EffcodeMatrix out)
{
    const gsize n = self->held.length - MIN(self->held.length, n_kept);
    effcode_matrix_copy(effcode_matrix_columns(out, 0, n),
                        effcode_matrix_columns(ec_backlog_view(&self->held), 0, n));
    ec_backlog_drop(&self->held, n);
    return n;
}

static gsize delay(EcStage *stage, EffcodeMatrix in, EffcodeMatrix out)
{
    Delay *self = (Delay *)stage;
    effcode_matrix_copy(ec_backlog_reserve(&self->held, in.columns, self->workers),
                        effcode_matrix_rows(in, 0, stage->n_outputs));
    self->held.length += in.columns;
    return release(self, stage->delay, out);
}

static gsize drain_delay(EcStage *stage, EffcodeMatrix out)
{
    return release((Delay *)stage, 0, out);
}

static void flush_delay(EcStage *stage)
{
    ec_backlog_drop(&((Delay *)stage)->held, ((Delay *)stage)->held.length);
}

static void free_delay(EcStage *stage)
{
    ec_backlog_clear(&((Delay *)stage)->held);
    g_free(stage);
}

static EcStage *new_delay(guint n_outputs, EcWorkers *workers)
{
    static const EcStageClass class = {delay, drain_delay, flush_delay, free_delay, NULL};
    const Delay self = {{&class, n_outputs, STAGE_DELAY, 0}, workers, ec_backlog_new(n_outputs, 1)};
    return g_memdup2(&self, sizeof self);
}

/* A stream and its parts. */

typedef struct {
    EcWorkers *workers;
    Recorder *recorder;
    EffcodeAudioStream *stream;
} Rig;

static Rig new_rig(const Scenario *scenario, guint n_threads, gboolean learning)
{
    Rig rig = {ec_workers_new(n_threads), new_recorder(scenario), NULL};
    EcAudioStreamSetup setup = {
        .params = effcode_audio_params_defaults(),
        .input = {.rate = RATE, .n_channels = N_INPUTS, .real_time = scenario->real_time},
        .workers = rig.workers,
        .learner = &rig.recorder->learner};
    setup.params.latency = scenario->latency;
    setup.params.learn = learning;
    for (guint i = 0; i < EC_MAX_STAGES && scenario->staged; i++)
        setup.stages[i] =
            new_delay(N_OUTPUTS - 1, ec_choose_stream_workers(setup.input, rig.workers));
    rig.stream = ec_audio_stream_new(&setup, NULL);
    return rig;
}

static void clear_rig(Rig *rig)
{
    ec_audio_stream_free(rig->stream);
    ec_workers_free(rig->workers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, clear_rig)

static void assert_follows_record(const Rig *rig, EffcodeMatrix input, EffcodeMatrix output)
{
    g_auto(EffcodeMatrix) expected = play_record(rig->recorder, input);
    g_assert_cmpfloat(test_max_difference(output, effcode_matrix_rows(expected, 0, output.rows)), <,
                      2e-6);
}

/* Pieces of one frame also show that no output depends on input later than the latency. */
static void test_filtering(gconstpointer data)
{
    const Scenario *scenario = data;
    const gsize length = scenario->latency >= 1000 ? 25 * RATE + 13 : 2 * RATE + 13;
    g_auto(EffcodeMatrix) input = test_noise(N_INPUTS, length, 0.1, 1);
    g_auto(Rig) rig = new_rig(scenario, 1, TRUE);
    g_auto(EffcodeMatrix) output = test_run_stream(rig.stream, input, 0);
    assert_follows_record(&rig, input, output);

    const gsize pieces[] = {1, 777, 50000};
    for (guint i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_auto(Rig) other = new_rig(scenario, i + 1, TRUE);
        g_auto(EffcodeMatrix) again = test_run_stream(other.stream, input, pieces[i]);
        g_assert_cmpfloat(test_max_difference(again, output), ==, 0);
    }
}

static void assert_lessons(double latency, double seconds, const double (*expected)[4], guint count)
{
    g_auto(EffcodeMatrix) input = effcode_matrix_new(N_INPUTS, (gsize)(seconds * RATE));
    g_auto(Rig) rig = new_rig(&(Scenario){latency, .n_cues = 1}, 1, TRUE);
    g_auto(EffcodeMatrix) output = test_run_stream(rig.stream, input, 1000);

    g_assert_cmpuint(rig.recorder->lessons->len, ==, count);
    for (guint i = 0; i < count; i++) {
        const EcLesson *lesson = &g_array_index(rig.recorder->lessons, EcLesson, i);
        const gsize found[] = {lesson->samples.columns, lesson->n_new, lesson->first_used,
                               lesson->n_used};
        for (guint field = 0; field < G_N_ELEMENTS(found); field++)
            g_assert_cmpuint(found[field], ==, lround(expected[i][field] * RATE));
    }
}

/* Each row is in seconds: a lesson's length, what is new, where its use starts, and how long. */
static void test_schedule(void)
{
    const double auto_latency = EFFCODE_LATENCY_AUTO;
    assert_lessons(auto_latency, 0, NULL, 0);
    assert_lessons(auto_latency, 29, (const double[][4]){{29, 29, 0, 29}}, 1);
    assert_lessons(auto_latency, 33, (const double[][4]){{30, 30, 0, 24}}, 1);
    assert_lessons(auto_latency, 64,
                   (const double[][4]){{30, 30, 0, 24}, {30, 24, 0, 24}, {30, 10, 14, 16}}, 3);
    assert_lessons(50, 1.25,
                   (const double[][4]){{0.25, 0.25, 0.2, 0.25},
                                       {0.5, 0.25, 0.45, 0.25},
                                       {0.75, 0.25, 0.7, 0.25},
                                       {1, 0.25, 0.95, 0.25},
                                       {1, 0.25, 0.95, 0.25}},
                   5);
}

static gsize get_latency(Scenario scenario, gboolean learning)
{
    g_auto(Rig) rig = new_rig(&scenario, 1, learning);
    return effcode_audio_stream_get_latency(rig.stream);
}

static void test_latency(void)
{
    g_assert_cmpuint(get_latency((Scenario){.latency = EFFCODE_LATENCY_AUTO}, TRUE), ==, 30 * RATE);
    g_assert_cmpuint(get_latency((Scenario){.latency = EFFCODE_LATENCY_AUTO}, FALSE), ==, 0);
    g_assert_cmpuint(get_latency((Scenario){100, 2000, .staged = TRUE}, TRUE), ==, RATE / 10);
    g_assert_cmpuint(get_latency((Scenario){0, .staged = TRUE}, TRUE), ==, 2 * STAGE_DELAY);
    g_assert_cmpuint(get_latency((Scenario){1, .most_taps = 16000}, TRUE), >=, 1000);
    g_assert_cmpuint(get_latency((Scenario){1, .most_taps = 16000}, TRUE), <=, 1250);
}

static void test_without_learning(void)
{
    g_auto(EffcodeMatrix) input = test_noise(N_INPUTS, 2 * RATE, 0.1, 2);
    g_auto(Rig) rig = new_rig(&(Scenario){EFFCODE_LATENCY_AUTO, 900, .n_cues = 1}, 1, FALSE);
    g_auto(EffcodeMatrix) output = test_run_stream(rig.stream, input, 100);
    g_assert_cmpuint(rig.recorder->lessons->len, ==, 0);
    g_assert_false(effcode_audio_stream_has_model(rig.stream));
    assert_follows_record(&rig, input, output);

    effcode_audio_stream_set_learn(rig.stream, TRUE);
    g_auto(EffcodeMatrix) later = test_run_stream(rig.stream, input, 100);
    g_assert_true(effcode_audio_stream_has_model(rig.stream));
}

/* After a flush nothing of the old signal is heard, and the latest filters apply. */
static void test_flush(void)
{
    g_auto(EffcodeMatrix) loud = test_noise(N_INPUTS, RATE + 5, 10, 3);
    g_auto(EffcodeMatrix) input = test_noise(N_INPUTS, RATE, 0.1, 4);
    g_autofree float *frames = test_interleave(loud);
    g_auto(Rig) rig = new_rig(&(Scenario){64, 900, 2, .staged = TRUE}, 1, TRUE);

    effcode_audio_stream_feed(rig.stream, frames, loud.columns);
    effcode_audio_stream_flush(rig.stream);
    g_assert_cmpuint(effcode_audio_stream_get_ready(rig.stream), ==, 0);
    effcode_audio_stream_set_learn(rig.stream, FALSE);
    g_auto(EffcodeMatrix) output = test_run_stream(rig.stream, input, 100);
    g_autoptr(EcFilterBank) latest = get_filters(&rig.recorder->learner);
    g_auto(EffcodeMatrix) expected = test_filter(latest, input);
    g_assert_cmpfloat(test_max_difference(output, effcode_matrix_rows(expected, 0, output.rows)), <,
                      2e-6);
}

/* However often the signal breaks, the lessons are those of an unbroken one. */
static void test_breaks(void)
{
    const Scenario scenario = {32, 900, 1, .reaction = 0.25};
    const gsize piece = 50;
    g_auto(EffcodeMatrix) input = test_noise(N_INPUTS, 2 * RATE, 0.1, 5);
    g_autofree float *frames = test_interleave(input);
    g_auto(Rig) whole = new_rig(&scenario, 1, TRUE);
    g_auto(Rig) broken = new_rig(&scenario, 1, TRUE);

    effcode_audio_stream_feed(whole.stream, frames, input.columns);
    for (gsize t = 0; t < input.columns; t += piece) {
        effcode_audio_stream_feed(broken.stream, frames + t * N_INPUTS, piece);
        effcode_audio_stream_interrupt(broken.stream);
        g_assert_cmpuint(effcode_audio_stream_get_ready(broken.stream), ==, t + piece);
    }
    const GArray *lessons = broken.recorder->lessons;
    g_assert_cmpuint(lessons->len, ==, 8);
    g_assert_cmpuint(broken.recorder->n_published, ==, whole.recorder->n_published);
    g_assert_cmpfloat(test_max_difference(g_array_index(lessons, EcLesson, 7).samples,
                                          effcode_matrix_columns(input, RATE, RATE)),
                      ==, 0);
}

/* Real time. Lesson k comes at frame 2000 (k + 1), and its answer is due 800 later. */

static const Scenario in_real_time = {32, 1500, 1, .reaction = 0.1, .real_time = TRUE};

static void feed(const Rig *rig, const float *frames, gsize from, gsize to)
{
    effcode_audio_stream_feed(rig->stream, frames + from * N_INPUTS, to - from);
}

/* The start counts as one publication. */
static void await_answers(const Rig *rig, guint count)
{
    for (; rig->recorder->n_published <= count; g_usleep(100))
        effcode_audio_stream_feed(rig->stream, NULL, 0);
}

static EffcodeMatrix read_all(const Rig *rig)
{
    effcode_audio_stream_drain(rig->stream);
    const gsize n = effcode_audio_stream_get_ready(rig->stream);
    g_autofree float *frames = g_new(float, n *N_OUTPUTS);
    effcode_audio_stream_read(rig->stream, frames, n);
    return test_deinterleave(frames, N_OUTPUTS, n);
}

static void test_real_time_is_as_a_file(void)
{
    Scenario from_a_file = in_real_time;
    from_a_file.real_time = FALSE;
    g_auto(EffcodeMatrix) input = test_noise(N_INPUTS, 20800, 0.1, 6);
    g_autofree float *frames = test_interleave(input);
    g_auto(Rig) file = new_rig(&from_a_file, 1, TRUE);
    g_auto(Rig) live = new_rig(&in_real_time, 2, TRUE);

    feed(&live, frames, 0, 800);
    for (guint k = 0; k < 10; k++) {
        feed(&live, frames, 2000 * k + 800, 2000 * k + 2800);
        await_answers(&live, k + 1);
    }
    g_auto(EffcodeMatrix) expected = test_run_stream(file.stream, input, 0);
    g_auto(EffcodeMatrix) output = read_all(&live);
    g_assert_cmpfloat(test_max_difference(output, expected), ==, 0);
}

static void test_late_answer(void)
{
    const gsize latency = 256;
    const gsize arrival = 7000;
    g_auto(EffcodeMatrix) input = test_noise(N_INPUTS, 8400, 0.1, 7);
    g_autofree float *frames = test_interleave(input);
    g_auto(Rig) rig = new_rig(&in_real_time, 1, TRUE);
    sem_t permits;
    sem_init(&permits, FALSE, 0);
    rig.recorder->permits = &permits;

    feed(&rig, frames, 0, arrival);
    g_assert_cmpuint(effcode_audio_stream_get_ready(rig.stream), ==, arrival - latency);
    sem_post(&permits);
    await_answers(&rig, 1);
    g_array_index(rig.recorder->cues, EcCue, 1).start = arrival - latency;

    sem_post(&permits);
    feed(&rig, frames, arrival, input.columns);
    g_auto(EffcodeMatrix) output = read_all(&rig);
    g_assert_cmpuint(rig.recorder->lessons->len, ==, 2);
    g_assert_cmpuint(g_array_index(rig.recorder->lessons, EcLesson, 1).n_new, ==, 6000);
    assert_follows_record(&rig, input, output);
    sem_destroy(&permits);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        Scenario scenario;
    } scenarios[] = {
        {"/stream/filtering/matrices/no-latency", {0, 0, .n_cues = 1}},
        {"/stream/filtering/matrices/long", {5000, 0, .n_cues = 3}},
        {"/stream/filtering/taps/short", {32, 1500, .n_cues = 2}},
        {"/stream/filtering/taps/short-with-stages", {100, 700, 1, .staged = TRUE}},
        {"/stream/filtering/taps/short-and-many", {8, 30000, 1, .reaction = 0.25}},
        {"/stream/filtering/taps/long", {12000, 9000, .n_cues = 3}},
        {"/stream/filtering/taps/long-with-stages", {12000, 300, 2, .staged = TRUE}},
    };
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(scenarios); i++)
        g_test_add_data_func(scenarios[i].path, &scenarios[i].scenario, test_filtering);
    g_test_add_func("/stream/schedule", test_schedule);
    g_test_add_func("/stream/latency", test_latency);
    g_test_add_func("/stream/without-learning", test_without_learning);
    g_test_add_func("/stream/flush", test_flush);
    g_test_add_func("/stream/breaks", test_breaks);
    g_test_add_func("/stream/real-time/as-a-file", test_real_time_is_as_a_file);
    g_test_add_func("/stream/real-time/late-answer", test_late_answer);
    return g_test_run();
}
