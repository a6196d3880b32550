/* effcode apply: runs a model over the inputs, and writes a feature of each frame as an array. */
#include <effcode/error.h>
#include <effcode/npy.h>
#include <string.h>

#include "commands.h"
#include "console.h"
#include "flow.h"
#include "input.h"
#include "layer-options.h"
#include "names.h"
#include "output.h"

typedef struct {
    LayerOptions options;
    char *target;
    char *feature; /* NULL for the last that is attached */
    EffcodeModel *model;
    Source *source;
    EffcodeLayer *layer;

    const char **kept; /* the files that no output may replace */
    Outputs *outputs;
    GPtrArray *files; /* of Output: one, or one for each input */

    guint file; /* the one that is being written */
    EffcodeNpyWriter *writer;
    EffcodeShape entry;
    gsize n_entries;
    gsize n_frames; /* in all the files */
} Job;

static void job_clear(Job *job)
{
    g_clear_pointer(&job->writer, effcode_npy_writer_free);
    g_clear_pointer(&job->files, g_ptr_array_unref);
    g_clear_pointer(&job->outputs, outputs_free);
    g_clear_pointer(&job->layer, effcode_layer_free);
    g_clear_pointer(&job->source, source_free);
    g_clear_pointer(&job->model, effcode_model_unref);
    layer_options_clear(&job->options);
    g_free(job->kept);
    g_free(job->feature);
    g_free(job->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static gboolean parse(Job *job, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->target,
         "The .npy file to write, or a folder for one per input", "OUT"},
        {"feature", 0, 0, G_OPTION_ARG_STRING, &job->feature,
         "The feature to write (default: the model's own)", "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    job->options.common.operands = "MODEL IN...";
    if (!layer_options_parse(&job->options, argc, argv,
                             "Writes the features that a model gives, as a .npy array.\n\n"
                             "It also takes the settings of 'effcode learn KIND --help' that do "
                             "not shape the model.",
                             entries, LAYER_OPTIONS_SOURCE, NULL, error))
        return FALSE;
    if (job->options.common.inputs[1] == NULL)
        return options_refuse(error, "a model and an input file must be given");
    return job->target != NULL || options_refuse(error, "-o must name the array to write");
}

static const EffcodeLayerKind *get_kind(const EffcodeModel *model)
{
    return effcode_layer_kind_find(effcode_model_get_kind(model));
}

/* The models after the one that makes the feature need not run. */
static const EffcodeModel *find_maker(const Job *job)
{
    for (const EffcodeModel *model = job->model; model != NULL && job->feature != NULL;
         model = effcode_model_get_input(model)) {
        if (get_kind(model) != NULL && g_strcmp0(get_kind(model)->attaches, job->feature) == 0)
            return model;
    }
    return job->model;
}

static gboolean refuse_kind(const char *path, const char *kind, GError **error)
{
    const char *remedy = g_str_equal(kind, "separator")
                             ? "is for sound; use 'effcode separate --model MODEL --no-learn'"
                         : g_str_equal(kind, "whitener")
                             ? "is for sound; use the element 'audiowhiten model=MODEL learn=false'"
                             : "this version of effcode does not know";
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL,
                "'%s' is a model of the kind \"%s\", which %s", path, kind, remedy);
    return FALSE;
}

static gboolean make_layer(Job *job, GError **error)
{
    LayerOptions *options = &job->options;
    char **operands = options->common.inputs;
    if ((job->model = effcode_model_load(operands[0], NULL, error)) == NULL)
        return FALSE;
    const EffcodeModel *maker = find_maker(job);
    if (get_kind(maker) == NULL)
        return refuse_kind(operands[0], effcode_model_get_kind(maker), error);
    if (!layer_options_choose(options, get_kind(maker), error))
        return FALSE;
    options->params->model = maker;
    options->params->learn = FALSE;
    if (job->feature == NULL)
        job->feature = g_strdup(get_kind(maker)->attaches);
    return (job->source = layer_options_open_source(options, operands + 1, error)) != NULL &&
           (job->layer = effcode_layer_new(options->params, error)) != NULL;
}

static gboolean add_file(Job *job, const char *name, GError **error)
{
    Output *output = outputs_add(job->outputs, name, NULL, error);
    g_ptr_array_add(job->files, output);
    return output != NULL;
}

static gboolean open_outputs(Job *job, GError **error)
{
    const char *const *inputs = source_get_files(job->source);
    const guint n_inputs = g_strv_length((char **)inputs);
    job->kept = g_new0(const char *, n_inputs + 2);
    memcpy(job->kept, inputs, n_inputs * sizeof *inputs);
    job->kept[n_inputs] = job->options.common.inputs[0];
    job->outputs = outputs_new(job->kept, job->options.common.force);
    job->files = g_ptr_array_new();
    if (!g_str_has_suffix(job->target, G_DIR_SEPARATOR_S) &&
        !g_file_test(job->target, G_FILE_TEST_IS_DIR))
        return add_file(job, job->target, error);

    g_auto(GStrv) stems = name_distinct_stems(inputs);
    gboolean is_added = outputs_add_folder(job->outputs, job->target, error);
    for (guint i = 0; is_added && i < n_inputs - (job->options.source.partner != NULL); i++) {
        g_autofree char *base = g_strconcat(stems[i], ".npy", NULL);
        g_autofree char *name = g_build_filename(job->target, base, NULL);
        is_added = add_file(job, name, error);
    }
    return is_added;
}

static gboolean check_write(const Job *job, gboolean is_written, GError **error)
{
    return output_check(job->files->pdata[job->file], is_written, error);
}

static gboolean close_writer(Job *job, GError **error)
{
    return job->writer == NULL ||
           check_write(job, effcode_npy_writer_close(g_steal_pointer(&job->writer), error), error);
}

static gboolean open_writer(Job *job, guint file, EffcodeShape entry, GError **error)
{
    if (!close_writer(job, error))
        return FALSE;
    job->file = file;
    job->entry = entry;
    job->n_entries = 0;
    job->writer = effcode_npy_writer_new(((Output *)job->files->pdata[file])->draft,
                                         EFFCODE_NPY_FLOAT32, entry, error);
    return check_write(job, job->writer != NULL, error);
}

static gboolean write_frame(gpointer data, EffcodeFrame *frame, GError **error)
{
    Job *job = data;
    const guint input = source_find_file(job->source, job->n_frames++);
    const EffcodeFeature *feature = effcode_frame_find(frame, job->feature);
    if (feature == NULL) {
        g_autofree char *present = effcode_frame_list_features(frame);
        return options_refuse(error, "the model gives no feature \"%s\"; there are: %s",
                              job->feature != NULL ? job->feature : "of its own", present);
    }
    const EffcodeLayout *layout = &feature->layout;
    const gboolean has_samples = source_get_info(job->source)->type == EFFCODE_SOURCE_SAMPLES;
    const EffcodeShape entry = has_samples
                                   ? EFFCODE_SHAPE(layout->columns * layout->channels)
                                   : EFFCODE_SHAPE(layout->rows, layout->columns, layout->channels);
    const guint file = job->files->len > 1 ? input : 0;
    if ((job->writer == NULL || file != job->file) && !open_writer(job, file, entry, error))
        return FALSE;
    if (memcmp(entry.sizes, job->entry.sizes, sizeof entry.sizes) != 0) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "'%s' has a frame of another size, %ux%u, than those before it in the array; "
                    "with a folder after -o, each input gets its own",
                    input_name(source_get_files(job->source)[input]), frame->width, frame->height);
        return FALSE;
    }
    const gsize count = has_samples ? layout->rows : 1;
    job->n_entries += count;
    return check_write(job, effcode_npy_writer_append(job->writer, feature->data, count, error),
                       error);
}

static void tell_outcome(const Job *job)
{
    g_autoptr(GString) what = g_string_new(NULL);
    g_string_printf(what, "[%zu", job->n_entries);
    for (guint axis = 0; axis < job->entry.rank; axis++)
        g_string_append_printf(what, ", %zu", job->entry.sizes[axis]);
    g_string_append_c(what, ']');
    if (job->files->len > 1)
        g_string_printf(what, "%u arrays", job->files->len);
    console_note("wrote %s to '%s'", what->str, job->target);
}

gboolean apply_command(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {0};
    if (!parse(&job, argc, argv, error) || !make_layer(&job, error) || !open_outputs(&job, error))
        return FALSE;
    const Flow flow = {"Applying",           job.layer,   job.options.params->n_threads, job.source,
                       .write = write_frame, .data = &job};
    if (!flow_run(&flow, error) || !close_writer(&job, error) ||
        !outputs_commit(job.outputs, error))
        return FALSE;
    tell_outcome(&job);
    return TRUE;
}
