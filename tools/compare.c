/* effcode compare: the complete bases side by side on held-out patches, as a table, JSON or a plot.
 */
#include <math.h>

#include "commands.h"
#include "console.h"
#include "draw/comparison.h"
#include "layer-options.h"
#include "notes.h"
#include "output.h"
#include "patch-reader.h"
#include "source/source-options.h"

#define MAX_THREADS 1024
#define MAX_PATCH_SIZE 32

static const EffcodeBasisMethod methods[] = {
    EFFCODE_BASIS_PCA,    EFFCODE_BASIS_ZCA,  EFFCODE_BASIS_CHOLESKY,
    EFFCODE_BASIS_RANDOM, EFFCODE_BASIS_OPCA, EFFCODE_BASIS_ICA,
    EFFCODE_BASIS_TICA,   EFFCODE_BASIS_DCT,  EFFCODE_BASIS_FOURIER,
};

typedef struct {
    CommonOptions common;
    SourceOptions source;
    EffcodeBasisParams params;
    guint transfer;
    char *report;
    gboolean json;
    EffcodePatches patches;
    GArray *scores;
} Job;

static void job_clear(Job *job)
{
    g_strfreev(job->common.inputs);
    g_free(job->report);
    g_clear_pointer(&job->scores, g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static const char *name_transfer(guint choice)
{
    const EffcodeLayerKind *kind = effcode_scene_stats_defaults().layer.kind;
    return layer_kind_find_setting(kind, "transfer")->choices[choice].name;
}

static gboolean parse(Job *job, int argc, char **argv, GError **error)
{
    EffcodeBasisParams *params = &job->params;
    g_autofree char *size = NULL, *transfer = NULL, *threads = NULL, *seed = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &job->json, "Print JSON, with the curves", NULL},
        {"report", 'o', 0, G_OPTION_ARG_FILENAME, &job->report, "Also draw them", "FILE.png"},
        {"patch-size", 0, 0, G_OPTION_ARG_STRING, &size, "Pixels along a patch (default: 8)", "N"},
        {"colour", 0, 0, G_OPTION_ARG_NONE, &params->colour, "Read red, green and blue", NULL},
        {"transfer", 0, 0, G_OPTION_ARG_STRING, &transfer, "The light (default: coded)",
         "coded|linear|log"},
        {"threads", 0, 0, G_OPTION_ARG_STRING, &threads, "Threads (default: one per core)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &seed, "Of the patches and the starts (default: 0)",
         "N"},
        G_OPTION_ENTRY_NULL,
    };
    GOptionGroup *groups[] = {source_options_new_group(&job->source), NULL};
    return options_parse_groups(argc, argv,
                                "Compares linear bases on held-out patches of video, images, "
                                "folders or .npy arrays.",
                                entries, groups, &job->common, error) &&
           options_check_png(job->report, error) &&
           options_read_count("--patch-size", size, 1, MAX_PATCH_SIZE, &params->patch_size,
                              error) &&
           options_read_choice("--transfer", transfer, name_transfer, &job->transfer, error) &&
           options_read_count("--threads", threads, 0, MAX_THREADS, &params->layer.n_threads,
                              error) &&
           options_read_count("--seed", seed, 0, G_MAXUINT32, &params->layer.seed, error);
}

static char *describe_patches(const Job *job)
{
    return g_strdup_printf("%zu dimensions, learned on %zu patches and judged on %zu others",
                           job->patches.training.columns, job->patches.training.rows,
                           job->patches.held_out.rows);
}

static gboolean draw_report(EcPage *page, cairo_t *cr, gconstpointer data,
                            G_GNUC_UNUSED GError **error)
{
    const Job *job = data;
    ec_add_scores(page, cr, job->scores, "of transform coding");
    ec_add_compared_filters(page, cr, job->scores, job->patches.shape);
    return TRUE;
}

static gboolean write_report(const Job *job, const Output *output, GError **error)
{
    g_autofree char *inputs = notes_name_inputs(job->common.inputs);
    g_autofree char *patches = describe_patches(job);
    g_autofree char *words = g_strdup_printf("%s  ·  %s", inputs, patches);
    g_autoptr(cairo_surface_t) picture =
        ec_draw_page("Bases side by side", words, draw_report, job, error);
    g_autoptr(GBytes) png = picture != NULL ? ec_picture_to_png(picture) : NULL;
    return png != NULL && output_write(output, png, error);
}

static GVariant *list_points(const double *values)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, values, EFFCODE_RATE_POINTS,
                                     sizeof *values);
}

static gboolean print_json(const Job *job, GError **error)
{
    g_auto(GVariantBuilder) bases = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_VARDICT);
    for (guint i = 0; i < job->scores->len; i++) {
        const EffcodeBasisScore *score = &g_array_index(job->scores, EffcodeBasisScore, i);
        g_variant_builder_add_parsed(&bases,
                                     "{%s, <{'reduction_bits': <%d>, 'log_loss_bits': <%d>, "
                                     "'rates_bits': %v, 'snrs_db': %v}>}",
                                     score->name, score->reduction_bits, score->log_loss_bits,
                                     list_points(score->rates), list_points(score->snrs_db));
    }
    g_autoptr(GVariant) notes = g_variant_ref_sink(g_variant_new_parsed(
        "{'transfer': <%s>, 'dimensions': <%u>, 'training': <%u>, 'held_out': <%u>, 'bases': %v}",
        name_transfer(job->transfer), (guint)job->patches.training.columns,
        (guint)job->patches.training.rows, (guint)job->patches.held_out.rows,
        g_variant_builder_end(&bases)));
    return notes_print(notes, TRUE, error);
}

static gboolean print_table(const Job *job, GError **error)
{
    static const double rates[] = {0.5, 1, 2};
    g_autofree char *patches = describe_patches(job);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s. Bits are for each component.\n\n%-10s %17s %9s %20s\n%-10s %17s %9s",
                    patches, "", "multi-information", "log-loss", "SNR in dB at bits", "basis",
                    "removed, bits", "bits");
    for (gsize r = 0; r < G_N_ELEMENTS(rates); r++)
        g_string_append_printf(text, " %6g", rates[r]);
    for (guint i = 0; i < job->scores->len; i++) {
        const EffcodeBasisScore *score = &g_array_index(job->scores, EffcodeBasisScore, i);
        g_string_append_printf(text, "\n%-10s %17.3f %9.3f", score->name, score->reduction_bits,
                               score->log_loss_bits);
        for (gsize r = 0; r < G_N_ELEMENTS(rates); r++)
            g_string_append_printf(text, " %6.1f", effcode_basis_score_get_snr(score, rates[r]));
    }
    return notes_print_text(g_string_append_c(text, '\n')->str, error);
}

gboolean compare_command(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {.params = effcode_basis_defaults()};
    if (!parse(&job, argc, argv, error))
        return FALSE;
    job.source.n_threads = job.params.layer.n_threads;
    g_autoptr(Source) source =
        source_open((const char *const *)job.common.inputs, &job.source, error);
    if (source == NULL)
        return FALSE;
    g_autoptr(Outputs) outputs = outputs_new(source_get_files(source), job.common.force);
    const Output *output = NULL;
    if (job.report != NULL && (output = outputs_add(outputs, job.report, NULL, error)) == NULL)
        return FALSE;

    g_autoptr(EffcodePatchSet) set =
        patches_read(source, job.params, job.transfer, &job.patches, error);
    if (set == NULL)
        return FALSE;
    console_status("Learning and judging the bases");
    job.scores =
        effcode_compare_bases(&job.params, &job.patches, methods, G_N_ELEMENTS(methods), error);
    console_status("");
    if (job.scores == NULL) {
        g_prefix_error(error, "'%s': ", job.common.inputs[0]);
        return FALSE;
    }
    return (output == NULL || write_report(&job, output, error)) &&
           outputs_commit(outputs, error) && (job.json ? print_json : print_table)(&job, error);
}
