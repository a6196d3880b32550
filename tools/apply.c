/* effcode apply: runs a model over the inputs, and writes a feature of each frame as an array. */
#include <effcode/error.h>
#include <effcode/feature-file.h>
#include <effcode/npy.h>
#include <math.h>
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

    Outputs *outputs;
    GPtrArray *files; /* of Output: one, or one for each input */

    gboolean is_per_input;

    guint file; /* the one that is being written */
    EffcodeNpyWriter *writer;
    EffcodeFeatureFile *table; /* in its place, for .csv and .csr */
    EffcodeShape entry;
    gsize n_entries;
    gsize n_frames; /* in all the files */
} Job;

static void job_clear(Job *job)
{
    g_clear_pointer(&job->writer, effcode_npy_writer_free);
    if (job->table != NULL)
        effcode_feature_file_close(job->table, NULL);
    g_clear_pointer(&job->files, g_ptr_array_unref);
    g_clear_pointer(&job->outputs, outputs_free);
    g_clear_pointer(&job->layer, effcode_layer_free);
    g_clear_pointer(&job->source, source_free);
    g_clear_pointer(&job->model, effcode_model_unref);
    layer_options_clear(&job->options);

    g_free(job->feature);
    g_free(job->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static gboolean parse(Job *job, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->target,
         "The .npy, .csv or sparse .csr to write, or a folder for an array per input", "OUT"},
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
    /* The models after the one that makes the feature need not run. */
    const EffcodeModel *maker = source_find_maker(job->model, job->feature);
    if (maker == NULL)
        maker = job->model;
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

static gboolean has_samples(const Job *job)
{
    return source_get_info(job->source)->type == EFFCODE_SOURCE_SAMPLES;
}

static gboolean add_file(Job *job, const char *name, GError **error)
{
    Output *output = outputs_add(job->outputs, name, NULL, error);
    g_ptr_array_add(job->files, output);
    return output != NULL;
}

static gboolean is_table(const Job *job)
{
    return name_has_extension(job->target, ".csv") || name_has_extension(job->target, ".csr");
}

/* Its files are added once the feature is known. */
static gboolean prepare_table(Job *job, GError **error)
{
    if (has_samples(job))
        return options_refuse(error, "the features of samples are written as .npy, not as '%s'",
                              job->target);
    return name_has_extension(job->target, ".csv") ? outputs_check(job->outputs, job->target, error)
           : outputs_is_input(job->outputs, job->target)
               ? options_refuse(error, "'%s' is an input; choose another name for the output",
                                job->target)
               : outputs_add_folder(job->outputs, job->target, error);
}

static gboolean open_outputs(Job *job, GError **error)
{
    if (name_has_extension(job->target, ".npz"))
        return options_refuse(error, "-o takes .npy, .csv or .csr, not .npz");
    const char *const *inputs = source_get_files(job->source);
    const guint n_inputs = g_strv_length((char **)inputs);
    job->outputs = outputs_new(inputs, job->options.common.force);
    outputs_spare(job->outputs, job->options.common.inputs[0]);
    job->files = g_ptr_array_new();
    if (is_table(job))
        return prepare_table(job, error);
    if (!g_str_has_suffix(job->target, G_DIR_SEPARATOR_S) &&
        !g_file_test(job->target, G_FILE_TEST_IS_DIR))
        return add_file(job, job->target, error);

    job->is_per_input = TRUE;
    g_auto(GStrv) stems = name_distinct_stems(inputs);
    gboolean is_added = outputs_add_folder(job->outputs, job->target, error);
    for (guint i = 0; is_added && i < n_inputs - source_get_info(job->source)->has_partner; i++) {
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
    if (job->table != NULL)
        return check_write(job, effcode_feature_file_close(g_steal_pointer(&job->table), error),
                           error);
    return job->writer == NULL ||
           check_write(job, effcode_npy_writer_close(g_steal_pointer(&job->writer), error), error);
}

static const char *place_draft(const char *name, gpointer data, GError **error)
{
    Job *job = data;
    return add_file(job, name, error) ? ((Output *)job->files->pdata[job->files->len - 1])->draft
                                      : NULL;
}

static gboolean open_writer(Job *job, guint file, const EffcodeFeature *like, EffcodeShape entry,
                            GError **error)
{
    if (!close_writer(job, error))
        return FALSE;
    job->file = file;
    job->entry = entry;
    job->n_entries = 0;
    if (is_table(job))
        return (job->table = effcode_feature_file_new_at(job->target, like, place_draft, job,
                                                         error)) != NULL;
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
    const EffcodeShape entry = has_samples(job)
                                   ? EFFCODE_SHAPE(layout->columns * layout->channels)
                                   : EFFCODE_SHAPE(layout->rows, layout->columns, layout->channels);
    const guint file = job->is_per_input ? input : 0;
    if ((job->n_frames == 1 || file != job->file) && !open_writer(job, file, feature, entry, error))
        return FALSE;
    if (memcmp(entry.sizes, job->entry.sizes, sizeof entry.sizes) != 0) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "'%s' has a frame of another size, %ux%u, than those before it in the array; "
                    "with a folder after -o, each input gets its own",
                    input_name(source_get_files(job->source)[input]), frame->width, frame->height);
        return FALSE;
    }
    const gsize count = has_samples(job) ? layout->rows : 1;
    job->n_entries += count;
    const double seconds = frame->time >= 0 ? (double)frame->time * 1e-9 : NAN;
    if (job->table != NULL)
        return check_write(job, effcode_feature_file_add(job->table, feature, seconds, error),
                           error);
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
    if (job->is_per_input && job->files->len > 1)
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
