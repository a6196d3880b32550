/* The layer makes each frame into a subject, and sets every probe that suits it to work. */
#include <effcode/scene-stats.h>

#include <effcode/error.h>
#include <math.h>

#include "core/pages.h"
#include "kinds.h"
#include "scene/light.h"
#include "scene/probe.h"
#include "video/layer.h"

#define LIVE_VALUES (1U << 18) /* of a frame, that the costly probes read */
#define N_COPIES 4             /* of the input, that it and its probes make */
#define ROWS_AT_A_TIME 32
#define BLOCK 512 /* entries whose channels are parted at a time */

/* In the order of their notes. */
static const EcProbe *const probes[] = {
    &ec_spectrum_probe,        &ec_marginal_probe,  &ec_contrast_probe,  &ec_channel_probe,
    &ec_autocorrelation_probe, &ec_spacetime_probe, &ec_neighbour_probe, &ec_colour_probe,
};

static const char *const statistics[EFFCODE_N_STATISTICS] = {
    "mean",         "deviation",       "skewness", "excess_kurtosis",
    "entropy_bits", "negentropy_bits", "shape",    "spectrum_exponent",
};

static const EffcodeChoice transfers[] = {
    {"coded", "The luma as it is stored"},
    {"linear", "The light, by the picture's curve"},
    {"log", "The logarithm of the light"},
    {0},
};

typedef struct {
    EffcodeLayer layer;
    const char *input;
    EcSubject subject;
    gpointer states[G_N_ELEMENTS(probes)]; /* NULL until the probe has observed */
    guint64 n_frames;
    gboolean has_missed_frames;
    EffcodeFeature *summary; /* the last that was made */
} Stats;

static void forget_all(EffcodeLayer *layer)
{
    Stats *self = (Stats *)layer;
    for (gsize i = 0; i < G_N_ELEMENTS(probes); i++) {
        if (self->states[i] != NULL && probes[i]->close != NULL)
            probes[i]->close(self->states[i]);
        g_clear_pointer(&self->states[i], g_free);
    }
    g_clear_pointer(&self->subject.channels, g_free);
    g_clear_pointer(&self->summary, effcode_feature_unref);
    self->n_frames = 0;
}

/* Frames of any size and format add up, as long as they hold the same thing. */
static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Stats *self = (Stats *)layer;
    EcSubject *subject = &self->subject;
    const gsize channels = input->layout.channels;
    if (!ec_layer_check_memory(frame, N_COPIES * (double)effcode_layout_count(input->layout), "",
                               error))
        return FALSE;
    if (g_strcmp0(input->name, self->input) == 0 && channels == subject->layout.channels)
        return TRUE;
    if (layer->params->batch && self->input != NULL) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "\"%s\" with %zu channels cannot be pooled with \"%s\" with %zu", input->name,
                    channels, self->input, subject->layout.channels);
        return FALSE;
    }
    forget_all(layer);
    self->input = input->name;
    subject->params = (const EffcodeSceneStatsParams *)layer->params;
    subject->layout = input->layout;
    subject->channels = g_new0(EffcodeMoments, channels);
    subject->is_picture = channels == 1 && (g_str_equal(input->name, EFFCODE_PIXELS) ||
                                            g_str_equal(input->name, EFFCODE_LUMA));
    subject->transfer = subject->is_picture ? subject->params->transfer : EFFCODE_TRANSFER_CODED;
    if (subject->transfer != subject->params->transfer)
        ec_layer_warn(layer, "transfer=%s is for pictures, and \"%s\" is measured as it is",
                      transfers[subject->params->transfer].name, input->name);
    return TRUE;
}

/* Observing */

static void transfer_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const EcSubject *subject = job;
    const EffcodeMatrix light = effcode_matrix_rows(subject->intensity, first, count);
    ec_read_luminance(light, effcode_matrix_rows(subject->coded, first, count), &subject->picture,
                      first);
    ec_apply_transfer(subject->values->data + first * light.columns, light.data, subject->transfer,
                      EFFCODE_CURVE_LINEAR, count * light.columns);
}

static void measure_channels(const EcSubject *subject)
{
    const EffcodeLayout layout = subject->layout;
    const EffcodeMatrix entries = effcode_feature_as_list(subject->values);
    const gsize n_joined = subject->step == 1 ? layout.rows : 1;
    g_auto(EffcodeMatrix) parted = ec_matrix_reserve(layout.channels, MIN(entries.rows, BLOCK));
    for (gsize c = 0; c < layout.channels; c++)
        subject->channels[c].weight *= subject->retention;

    for (gsize r = subject->first; r < layout.rows; r += subject->step * n_joined) {
        const EffcodeMatrix run =
            effcode_matrix_rows(entries, r * layout.columns, n_joined * layout.columns);
        if (layout.channels == 1)
            effcode_moments_feed(subject->channels, run.data, run.rows);
        for (gsize first = 0; first < run.rows && layout.channels > 1; first += BLOCK) {
            const gsize n = MIN(run.rows - first, BLOCK);
            effcode_matrix_transpose(effcode_matrix_columns(parted, 0, n),
                                     effcode_matrix_rows(run, first, n));
            for (gsize c = 0; c < layout.channels; c++)
                effcode_moments_feed(&subject->channels[c], effcode_matrix_row(parted, c), n);
        }
    }
}

static void run_probe(gpointer job, gsize i, G_GNUC_UNUSED guint worker)
{
    Stats *self = job;
    const EcProbe *probe = probes[i];
    if (probe->suits != NULL && !probe->suits(&self->subject))
        return;
    if (self->states[i] == NULL) {
        self->states[i] = g_malloc0(probe->size);
        if (probe->open != NULL)
            probe->open(self->states[i]);
    }
    probe->observe(self->states[i], &self->subject);
}

static void describe_frame(Stats *self, const EffcodeFrame *frame, const EffcodeFeature *input)
{
    const EffcodeLayer *layer = &self->layer;
    EcSubject *subject = &self->subject;
    subject->layout = input->layout;
    subject->values = input;
    subject->coded = subject->intensity = effcode_feature_as_image(input);
    subject->picture = frame->picture;
    if (!g_str_equal(input->name, EFFCODE_PIXELS) || effcode_frame_find(frame, EFFCODE_PIXELS))
        subject->picture.colours = EFFCODE_COLOURS_NONE;
    subject->retention =
        layer->params->batch ? 1 : ec_layer_get_retention(layer, layer->signal.duration);
    subject->is_break = layer->signal.is_break || self->has_missed_frames;
    subject->is_thorough = layer->params->batch || layer->params->source != EFFCODE_SOURCE_VIDEO;
    const gsize step = (effcode_layout_count(input->layout) - 1) / LIVE_VALUES + 1;
    subject->step = subject->is_thorough ? 1 : MIN(step, input->layout.rows);
    subject->first = self->n_frames % subject->step;
}

static void observe(Stats *self, const EffcodeFrame *frame, const EffcodeFeature *input)
{
    EffcodeLayer *layer = &self->layer;
    EcSubject *subject = &self->subject;
    g_autoptr(EffcodeFeature) light = NULL, logarithm = NULL;
    describe_frame(self, frame, input);
    if (subject->transfer != EFFCODE_TRANSFER_CODED) {
        light = ec_layer_new_feature(layer, "light", input->layout);
        subject->intensity = effcode_feature_as_image(light);
        if (subject->transfer == EFFCODE_TRANSFER_LOG)
            logarithm = ec_layer_new_feature(layer, "log", input->layout);
        subject->values = logarithm != NULL ? logarithm : light;
        ec_workers_run_spans(layer->workers, transfer_rows, subject, input->layout.rows,
                             ROWS_AT_A_TIME);
    }
    measure_channels(subject);
    ec_workers_run(layer->workers, run_probe, self, G_N_ELEMENTS(probes));
    self->n_frames++;
}

/* Reporting */

EffcodeFeature *effcode_scene_stats_summarise(EffcodeLayer *layer)
{
    g_return_val_if_fail(layer->params->kind == &ec_scene_stats_kind, NULL);
    const Stats *self = (const Stats *)layer;
    if (self->n_frames == 0)
        return NULL;
    GVariantBuilder notes = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_VARDICT);
    ec_note_text(&notes, "input", self->input);
    ec_note_text(&notes, "transfer", transfers[self->subject.transfer].name);
    g_variant_builder_add(&notes, "{sv}", "frames", g_variant_new_uint64(self->n_frames));
    for (gsize i = 0; i < G_N_ELEMENTS(probes); i++) {
        if (self->states[i] != NULL)
            probes[i]->report(self->states[i], &self->subject, &notes);
    }

    const EffcodeLayout seen = self->subject.layout;
    const guint width = (seen.columns - 1) * seen.step_x + seen.tile_width;
    const guint height = (seen.rows - 1) * seen.step_y + seen.tile_height;
    EffcodeFeature *summary = effcode_feature_new(
        EFFCODE_STATISTICS,
        (EffcodeLayout){1, 1, EFFCODE_N_STATISTICS, width, height, width, height}, NULL);
    summary->source = self->input;
    summary->notes = g_variant_ref_sink(g_variant_builder_end(&notes));
    for (gsize i = 0; i < EFFCODE_N_STATISTICS; i++) {
        double number = 0;
        g_variant_lookup(summary->notes, statistics[i], "d", &number);
        summary->data[i] = isfinite((float)number) ? (float)number : 0;
    }
    return summary;
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Stats *self = (Stats *)layer;
    /* Measuring is all that it does, so it goes on while the stream is only behind. */
    const gboolean measures =
        self->n_frames == 0 || (layer->params->learn && layer->pace != EFFCODE_PACE_LATE);
    if (effcode_layout_count(input->layout) > 0 && measures) {
        observe(self, frame, input);
        g_clear_pointer(&self->summary, effcode_feature_unref);
    }
    self->has_missed_frames = !measures;
    if (layer->params->batch || self->n_frames == 0)
        return;
    if (self->summary == NULL)
        self->summary = effcode_scene_stats_summarise(layer);
    ec_layer_attach(
        layer, frame,
        effcode_feature_new(EFFCODE_STATISTICS, self->summary->layout, self->summary->bytes),
        self->summary->notes);
}

/* The kind */

static const EffcodeChoice neighbours[] = {
    {"right", "The same channel in the next column"},
    {"below", "The same channel in the next row"},
    {"channel", "The next channel in the same place"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeSceneStatsParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(transfer, CHOICE, "transfer", "What to measure of a picture"), .choices = transfers},
    {SETTING(neighbour, CHOICE, "neighbour", "What each value is paired with"),
     .choices = neighbours},
    {0},
};

static const EffcodeSceneStatsParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_scene_stats_kind, 2),
};

EffcodeSceneStatsParams effcode_scene_stats_defaults(void)
{
    return defaults;
}

static const EcLayerClass class = {
    .size = sizeof(Stats), .close = forget_all, .start = start, .feed = feed};

const EffcodeLayerKind ec_scene_stats_kind = {
    .name = "stats",
    .summary = "Measures histograms, entropies, spectra and the dependence of neighbours",
    .attaches = EFFCODE_STATISTICS,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .reads = (const char *const[]){"*", NULL},
    .on_frames = &class,
    .on_samples = &class,
};
