/* effcode separate: files in, through the separator, files out. */
#include <effcode/error.h>
#include <effcode/talkers.h>

#include "console.h"
#include "draw/separation-report.h"
#include "media-module.h"
#include "media/scene.h"
#include "progress.h"
#include "pump.h"
#include "separate-options.h"

#define BLOCK_FRAMES 4096

typedef struct {
    SeparateOptions options;
    Scene *scene;
    EffcodeAudioInput input;
    EffcodeSeparator *separator;
    EffcodeAudioStream *stream;
    guint n_outputs;

    Outputs *outputs;
    Tracks *tracks;
    Output *model;  /* or NULL */
    Output *report; /* or NULL, and then so are the spectrograms */
    EffcodeSpectrogram *before;
    EffcodeSpectrogram *after;

    Progress progress;
    guint64 n_written;
} Job;

static void job_clear(Job *job)
{
    g_clear_pointer(&job->before, effcode_spectrogram_free);
    g_clear_pointer(&job->after, effcode_spectrogram_free);
    g_clear_pointer(&job->tracks, tracks_free);
    g_clear_pointer(&job->outputs, outputs_free);
    g_clear_pointer(&job->separator, effcode_separator_free);
    g_clear_pointer(&job->scene, scene_free);
    separate_options_clear(&job->options);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static const char *const *get_inputs(const Job *job)
{
    return (const char *const *)job->options.common.inputs;
}

static gboolean make_separator(Job *job, GError **error)
{
    g_clear_pointer(&job->separator, effcode_separator_free);
    job->separator = effcode_separator_new(&job->options.params, job->input, error);
    if (job->separator == NULL)
        return FALSE;
    job->stream = effcode_separator_get_stream(job->separator);
    job->n_outputs = effcode_audio_stream_get_n_outputs(job->stream);
    return TRUE;
}

static gboolean may_name_after_inputs(const Job *job)
{
    const EffcodeSeparatorParams *params = &job->options.params;
    return get_inputs(job)[1] != NULL && params->reference != EFFCODE_REFERENCE_FIRST &&
           params->select != EFFCODE_SELECT_SPEAKING;
}

/* Settings and names are checked before the inputs are read through. */
static gboolean open_input(Job *job, GError **error)
{
    job->outputs = outputs_new(get_inputs(job), job->options.common.force);
    job->scene = scene_open(get_inputs(job), job->options.counts, error);
    if (job->scene == NULL)
        return FALSE;

    /* Even a pipe is not live here: the output is a file, so nobody waits for it. */
    const AudioInfo *info = scene_get_info(job->scene);
    job->input = (EffcodeAudioInput){.rate = info->rate, .n_channels = info->n_channels};
    return make_separator(job, error) &&
           destination_check(&job->options.destination, job->outputs,
                             may_name_after_inputs(job) ? get_inputs(job) : NULL, error) &&
           scene_synchronise(job->scene, &job->options.params, error);
}

static gboolean count_talkers(Job *job, GError **error)
{
    EffcodeSeparatorParams *params = &job->options.params;
    g_autoptr(EffcodeTalkerCounter) counter = effcode_talker_counter_new(params, job->input, error);
    if (counter == NULL)
        return FALSE;

    const EffcodeSpan shared = scene_get_shared(job->scene);
    g_auto(Progress) progress = progress_start("Counting", scene_get_info(job->scene)->duration);
    g_autofree float *frames = g_new(float, (gsize)BLOCK_FRAMES * job->input.n_channels);
    gssize count = 1;
    for (guint64 done = 0; count > 0; done += count) {
        const gboolean early = done < shared.first;
        count =
            scene_read(job->scene, frames, BLOCK_FRAMES, early ? shared.first : shared.end, error);
        if (count < 0)
            return FALSE;
        if (!early)
            effcode_talker_counter_feed(counter, frames, count);
        progress_update(&progress, (double)done / job->input.rate);
    }
    gboolean counted = FALSE;
    params->n_sources = effcode_talker_counter_count(counter, &counted);
    if (counted)
        console_note("found %u talker%s; --sources sets another number", params->n_sources,
                     params->n_sources == 1 ? "" : "s");
    else
        console_note("cannot count talkers in this input, so each usable microphone gets a "
                     "source; --sources sets another number");
    return scene_rewind(job->scene, error) && make_separator(job, error);
}

static gboolean open_outputs(Job *job, GError **error)
{
    const SeparateOptions *options = &job->options;
    AudioInfo info = *scene_get_info(job->scene);
    info.n_channels = job->n_outputs;

    job->tracks =
        destination_open(&options->destination, job->outputs, info, options->params.select, error);
    if (job->tracks == NULL)
        return FALSE;
    if (options->save_model != NULL) {
        job->model = outputs_add(job->outputs, options->save_model, options->model, error);
        if (job->model == NULL)
            return FALSE;
    }
    if (options->report != NULL) {
        job->report = outputs_add(job->outputs, options->report, NULL, error);
        if (job->report == NULL)
            return FALSE;
        job->before = effcode_spectrogram_new(info.rate, job->input.n_channels);
        job->after = effcode_spectrogram_new(info.rate, info.n_channels);
    }
    return TRUE;
}

static gssize read_mix(Job *job, float *frames, gsize max_frames, guint64 end, GError **error)
{
    const gssize count = scene_read(job->scene, frames, max_frames, end, error);
    if (count > 0 && job->before != NULL)
        effcode_spectrogram_feed(job->before, frames, count);
    return count;
}

static gboolean write_sources(Job *job, const float *frames, gsize n_frames, GError **error)
{
    if (job->after != NULL)
        effcode_spectrogram_feed(job->after, frames, n_frames);
    job->n_written += n_frames;
    progress_update(&job->progress, (double)job->n_written / job->input.rate);
    return tracks_write(job->tracks, frames, n_frames, error);
}

static gssize read_shared(gpointer data, float *frames, gsize max_frames, GError **error)
{
    Job *job = data;
    return read_mix(job, frames, max_frames, scene_get_shared(job->scene).end, error);
}

static gboolean write_shared(gpointer data, float *frames, gsize n_frames, GError **error)
{
    Job *job = data;
    const EffcodeSync *sync = scene_get_sync(job->scene);
    if (sync != NULL)
        effcode_sync_blend(sync, job->n_written, frames, job->n_outputs, n_frames);
    return write_sources(job, frames, n_frames, error);
}

/* Passes the first input's sound up to frame `end`, where some other device is not running. */
static gboolean bypass(Job *job, guint64 end, GError **error)
{
    const EffcodeSync *sync = scene_get_sync(job->scene);
    if (sync == NULL)
        return TRUE;
    const guint mic = job->options.params.mics[0]; /* 0 if none is named */
    const guint channel = scene_find_file(job->scene, mic) == 0 ? mic : 0;
    g_autofree float *mix = g_new(float, (gsize)BLOCK_FRAMES * job->input.n_channels);
    g_autofree float *sources = g_new(float, (gsize)BLOCK_FRAMES * job->n_outputs);
    gssize count = 0;
    while ((count = read_mix(job, mix, BLOCK_FRAMES, end, error)) > 0) {
        effcode_sync_bypass(sync, mix, channel, sources, job->n_outputs, count);
        if (!write_sources(job, sources, count, error))
            return FALSE;
    }
    return count == 0;
}

/* A recording within the look-ahead is all read before work starts, so nothing could overlap. */
static gboolean should_overlap(const Job *job)
{
    const guint n_threads = job->options.params.stream.n_threads;
    const double n_frames = scene_get_info(job->scene)->duration * job->input.rate;
    return (n_threads > 0 ? n_threads : g_get_num_processors()) > 1 &&
           (n_frames == 0 || n_frames > (double)effcode_audio_stream_get_latency(job->stream));
}

/* Only the end of a recording shows that no further channel comes alive. */
static gboolean check_channels(const Job *job, GError **error)
{
    const char *refusal = effcode_separator_get_status(job->separator).refusal;
    if (refusal != NULL)
        g_set_error_literal(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, refusal);
    return refusal == NULL;
}

static gboolean separate(Job *job, GError **error)
{
    const Pump pump = {
        .input = job->input,
        .stream = job->stream,
        .read = read_shared,
        .write = write_shared,
        .data = job,
        .overlap = should_overlap(job),
    };
    job->progress = progress_start("Separating", scene_get_info(job->scene)->duration);
    const gboolean done = bypass(job, scene_get_shared(job->scene).first, error) &&
                          pump_run(&pump, error) && bypass(job, G_MAXUINT64, error);
    progress_clear(&job->progress);
    return done && check_channels(job, error) && tracks_finish(job->tracks, error);
}

/* Where each talker has a microphone, the files are named after the inputs. */
static void name_outputs(Job *job)
{
    const EffcodeSeparatorStatus status = effcode_separator_get_status(job->separator);
    if (!may_name_after_inputs(job) || status.n_sources < 2)
        return;
    Origin origins[EFFCODE_MAX_CHANNELS];
    for (guint i = 0; i < status.n_sources; i++) {
        origins[i] = (Origin){scene_find_file(job->scene, status.heard_at[i]), -1};
        for (guint j = 0; j < i; j++) {
            if (status.heard_at[j] == status.heard_at[i])
                return;
            if (origins[j].input == origins[i].input) {
                origins[i].channel = (int)status.heard_at[i];
                origins[j].channel = (int)status.heard_at[j];
            }
        }
    }
    destination_name_after(&job->options.destination, job->outputs, job->tracks, get_inputs(job),
                           origins + MAX(job->options.params.select, 0));
}

static char *name_inputs(char **inputs)
{
    GString *names = g_string_new(NULL);
    for (; *inputs != NULL; inputs++) {
        g_autofree char *base = g_filename_display_basename(*inputs);
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                               g_str_equal(*inputs, "-") ? "Standard input" : base);
    }
    return g_string_free(names, FALSE);
}

static gboolean write_report(Job *job, GError **error)
{
    effcode_spectrogram_finish(job->before);
    effcode_spectrogram_finish(job->after);
    g_autofree char *title = name_inputs(job->options.common.inputs);
    const EcSeparationReport report = {
        .title = title,
        .before = job->before,
        .after = job->after,
        .status = effcode_separator_get_status(job->separator),
        .select = job->options.params.select,
    };
    cairo_surface_t *picture = ec_draw_separation_report(&report);
    g_autoptr(GBytes) png = ec_picture_to_png(picture);
    cairo_surface_destroy(picture);
    return output_write(job->report, png, error);
}

static gboolean save_model(Job *job, GError **error)
{
    if (!effcode_audio_stream_has_model(job->stream)) {
        console_warn("there was nothing to learn from, so '%s' is not written", job->model->name);
        outputs_drop(job->outputs, g_steal_pointer(&job->model));
    } else if (!effcode_audio_stream_save(job->stream, job->model->draft, error)) {
        g_prefix_error(error, "cannot write '%s': ", job->model->name);
        return FALSE;
    }
    return TRUE;
}

static void tell_outcome(const Job *job)
{
    const EffcodeSeparatorStatus status = effcode_separator_get_status(job->separator);
    const guint n_outputs = job->n_outputs;
    console_note("wrote %u source%s to '%s' (method: %s)", n_outputs, n_outputs == 1 ? "" : "s",
                 job->options.destination.name, effcode_separator_method_name(status.method));
    if (status.left_out != NULL)
        console_warn("warning: %s", status.left_out);
    if (status.problem != NULL)
        console_warn("warning: %s", status.problem);
}

gboolean separate_run(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {0};
    if (!separate_options_parse(&job.options, argc, argv, error) || !open_input(&job, error) ||
        (job.options.counts && !count_talkers(&job, error)) || !open_outputs(&job, error) ||
        !separate(&job, error))
        return FALSE;
    name_outputs(&job);
    if ((job.report != NULL && !write_report(&job, error)) ||
        (job.model != NULL && !save_model(&job, error)) || !outputs_commit(job.outputs, error))
        return FALSE;
    tell_outcome(&job);
    return TRUE;
}
