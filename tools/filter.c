/* effcode denoise, and any other subcommand that runs a filter over a file: the subcommand has the
 * name of the kind. */
#include <effcode/npy.h>
#include <unistd.h>

#include "console.h"
#include "flow.h"
#include "image-stack.h"
#include "input.h"
#include "layer-options.h"
#include "media-module.h"
#include "media/remake.h"
#include "names.h"

typedef struct {
    const EffcodeLayerKind *kind;
    LayerOptions options;
    char *target;
    char *encoder;
    char *encoder_options;
    gboolean lossless;

    Outputs *outputs;
    const Output *output;
    EffcodeLayer *layer;
    gsize n_frames;
    /* For a video or an image. */
    Film *film;
    Remake *remake;
    /* For an array. */
    Source *source;
    ImageStack *stack;
} Job;

static void job_clear(Job *job)
{
    g_clear_pointer(&job->layer, effcode_layer_free);
    g_clear_pointer(&job->stack, image_stack_free);
    g_clear_pointer(&job->source, source_free);
    g_clear_pointer(&job->remake, remake_free);
    g_clear_pointer(&job->film, film_free);
    g_clear_pointer(&job->outputs, outputs_free);
    layer_options_clear(&job->options);
    g_free(job->encoder_options);
    g_free(job->encoder);
    g_free(job->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static gboolean parse(Job *job, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->target,
         "The video, image or array to write; its extension tells the format", "OUT"},
        {"lossless", 0, 0, G_OPTION_ARG_NONE, &job->lossless,
         "Encode exactly, even if the input was not", NULL},
        {"encoder", 0, 0, G_OPTION_ARG_STRING, &job->encoder,
         "FFmpeg's name for the encoder to use", "NAME"},
        {"encoder-options", 0, 0, G_OPTION_ARG_STRING, &job->encoder_options,
         "Its options, such as crf=18:preset=slow", "LIST"},
        G_OPTION_ENTRY_NULL,
    };

    LayerOptions *options = &job->options;
    options->common.operands = "IN";
    if (!layer_options_parse(options, argc, argv, job->kind->summary, entries,
                             LAYER_OPTIONS_LEARNING | LAYER_OPTIONS_SOURCE, job->kind, error))
        return FALSE;
    if (options->common.inputs[1] != NULL)
        return options_refuse(error, "it takes one input, and -o names the output");
    return job->target != NULL || options_refuse(error, "-o must name the file to write");
}

static gboolean run_layer(Job *job, Flow flow, GError **error)
{
    flow.layer = job->layer = effcode_layer_new(job->options.params, error);
    flow.verb = "Filtering";
    flow.n_threads = job->options.params->n_threads;
    flow.data = job;
    return job->layer != NULL && flow_run(&flow, error);
}

/* Video and images */

static gboolean read_shot(gpointer data, EffcodeFrame **frame, GError **error)
{
    return film_read(((Job *)data)->film, frame, error);
}

static gboolean write_shot(gpointer data, EffcodeFrame *frame, GError **error)
{
    Job *job = data;
    job->n_frames++;
    return remake_write(job->remake, frame->owner, error);
}

static Container *open_container(const Job *job, GError **error)
{
    const char *path = job->options.common.inputs[0];
    const int fd = input_open(path, FALSE, error);
    if (fd < 0)
        return NULL;
    if (!input_begins_with(fd, EFFCODE_NPY_MAGIC))
        return container_new(fd, input_name(path), AVMEDIA_TYPE_VIDEO, error);
    close(fd);
    options_refuse(error, "'%s' is an array, so -o must name a .npy file", input_name(path));
    return NULL;
}

static gboolean filter_film(Job *job, GError **error)
{
    EffcodeLayerParams *params = job->options.params;
    const RemakeOptions options = {job->encoder, job->encoder_options, job->lossless,
                                   params->n_threads};
    g_autoptr(Container) container = open_container(job, error);
    if (container == NULL ||
        (job->remake = remake_open(job->output, container, options, error)) == NULL)
        return FALSE;
    container_read_all(container);
    params->source = container_has_stills(container) || job->options.source.stills
                         ? EFFCODE_SOURCE_STILLS
                         : EFFCODE_SOURCE_VIDEO;
    params->frame_rate = av_q2d(container_get_rate(container));
    const Flow flow = {
        .read = read_shot, .length = container_count_frames(container), .write = write_shot};
    job->film = film_new(g_steal_pointer(&container),
                         (FilmOptions){params->n_threads, .writable = TRUE,
                                       .keeps_turn = remake_keeps_turn(job->remake)});
    return run_layer(job, flow, error) &&
           remake_finish(job->remake, film_get_others(job->film), error);
}

/* Arrays */

static gboolean write_image(gpointer data, EffcodeFrame *frame, GError **error)
{
    Job *job = data;
    job->n_frames++;
    return image_stack_add(job->stack, frame, error);
}

static gboolean filter_to_array(Job *job, GError **error)
{
    LayerOptions *options = &job->options;
    options->source.holds = EFFCODE_PIXELS;
    options->source.writable = TRUE;
    if ((job->source = layer_options_open_source(options, options->common.inputs, error)) == NULL)
        return FALSE;
    job->stack = image_stack_new(job->output, &source_get_info(job->source)->stored);
    return run_layer(job, (Flow){.source = job->source, .write = write_image}, error) &&
           image_stack_finish(job->stack, error);
}

gboolean filter_run(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {.kind = effcode_layer_kind_find(argv[0])};
    if (!parse(&job, argc, argv, error) || !layer_options_choose(&job.options, job.kind, error))
        return FALSE;
    job.outputs =
        outputs_new((const char *const *)job.options.common.inputs, job.options.common.force);
    const gboolean is_array = name_has_extension(job.target, ".npy");
    if ((job.output = outputs_add(job.outputs, job.target, NULL, error)) == NULL ||
        !(is_array ? filter_to_array : filter_film)(&job, error) ||
        !outputs_commit(job.outputs, error))
        return FALSE;
    console_note("wrote %zu frame%s to '%s'", job.n_frames, job.n_frames == 1 ? "" : "s",
                 job.target);
    return TRUE;
}
