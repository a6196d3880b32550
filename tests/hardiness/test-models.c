/* Well-formed model files with false settings and tensors. Each is refused with an error, or gives
 * finite output and a picture.
 *
 * The usual run takes a share of the mutants, and `-m slow` takes all. */
#include <effcode/runtime.h>
#include <effcode/scene-synth.h>
#include <math.h>

#include "cap.h"
#include "core/model.h"
#include "draw/page.h"
#include "specimens.h"
#include "support/files.h"
#include "support/films.h"
#include "support/shell.h"

/* One in so many mutants is tried in each way. They are primes, so that all sorts take turns. */
#define RUN_ONE_IN (g_test_slow() ? 1 : 7)
#define DRAW_ONE_IN (g_test_slow() ? 1 : 97)
#define COMMAND_ONE_IN (g_test_slow() ? 53 : 499)

static const char *const texts[] = {NULL,   "",     "0",          "1",     "2",      "31",
                                    "-1",   "4096", "4294967295", "1e300", "1e-300", "nan",
                                    "true", "0,0",  "codes",      "basis"};
static const float scales[] = {0, 1e-38F, -1, 1e6F, 1e18F, 3e38F};

typedef struct {
    const char *name;
    EffcodeModel *model;
    EffcodeModel *link; /* of its chain, which is being changed */
} Subject;

/* Trials */

static void assert_clear(const GError *error)
{
    g_assert_nonnull(error);
    g_test_message("refused: %s", error->message);
    g_assert_cmpuint(strlen(error->message), >, 20);
}

static void try_running(const char *path, gboolean learns)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) floats = test_run_specimen(path, learns, &error);
    if (floats == NULL)
        assert_clear(error);
    for (guint i = 0; floats != NULL && i < floats->len; i++)
        g_assert_true(isfinite(g_array_index(floats, float, i)));
}

static void try_synthesis(const EffcodeModel *model)
{
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.layer.model = model;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_auto(EffcodeMatrix) film = effcode_matrix_new(1, 9 * 7);
    if (layer != NULL)
        g_ptr_array_unref(test_run_film(layer, film, 9));
}

static void try_drawing(const EffcodeModel *model)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(cairo_surface_t) picture = ec_draw_model(model, "model", &error);
    if (picture == NULL)
        assert_clear(error);
    else
        g_assert_cmpint(cairo_surface_status(picture), ==, CAIRO_STATUS_SUCCESS);
}

static void try_commands(const char *path)
{
    RUN("head -c 288 " FIXTURES "/whiten.npy | cat <(echo P5 24 12 255) - >in.pgm");
    g_assert_cmpint(test_shell(COMMAND_PATH " apply %s in.pgm -fo out.npy 2>&1", path), <=, 2);
    g_assert_cmpint(test_shell(COMMAND_PATH " show %s -fo out.png 2>&1", path), <=, 2);
}

static void try_mutant(const Subject *subject, const char *part, const char *change)
{
    static guint count;
    if (++count % RUN_ONE_IN != 0 && count % DRAW_ONE_IN != 0 && count % COMMAND_ONE_IN != 0)
        return;
    g_test_message("%s: %s of %s is %s", subject->name, part,
                   subject->link == subject->model ? "the model" : "an input", change);
    g_assert_true(effcode_model_save(subject->model, subject->name, NULL));
    try_running(subject->name, FALSE);
    try_running(subject->name, TRUE);
    g_autoptr(EffcodeModel) model = effcode_model_load(subject->name, NULL, NULL);
    if (model != NULL && count % DRAW_ONE_IN == 0) {
        try_synthesis(model);
        try_drawing(model);
    }
    if (count % COMMAND_ONE_IN == 0)
        try_commands(subject->name);
}

/* Mutants */

static void mutate_setting(const Subject *subject, const char *key)
{
    g_autofree char *own = g_strdup(effcode_model_get_string(subject->link, key, NULL));
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (texts[i] == NULL)
            g_tree_remove(subject->link->settings, key);
        else
            ec_model_set_string(subject->link, key, texts[i]);
        try_mutant(subject, key, texts[i] != NULL ? texts[i] : "missing");
    }
    ec_model_set_string(subject->link, key, own);
}

/* Repeats the values of `own` to fill `shape`, with their peak at `scale` if that is not 1. */
static void replace_tensor(const Subject *subject, const char *name, const EffcodeTensor *own,
                           EffcodeShape shape, float scale)
{
    const gsize count = ec_shape_count(own->shape);
    double peak = 1e-30;
    for (gsize i = 0; i < count; i++)
        peak = fmax(peak, fabsf(own->data[i]));
    float *data = ec_model_add_tensor(subject->link, name, shape)->data;
    for (gsize i = 0; i < ec_shape_count(shape); i++)
        data[i] = (float)(own->data[i % MAX(count, 1)] * (scale != 1 ? scale / peak : 1));
}

static void try_tensor(const Subject *subject, const char *name, const EffcodeTensor *own,
                       EffcodeShape shape, float scale)
{
    g_autofree char *sizes = ec_shape_describe(shape);
    g_autofree char *change = g_strdup_printf("%s, at %g", sizes, scale);
    replace_tensor(subject, name, own, shape, scale);
    try_mutant(subject, name, change);
}

static void mutate_tensor(const Subject *subject, const char *name)
{
    EffcodeTensor own = *(EffcodeTensor *)g_tree_lookup(subject->link->tensors, name);
    const gsize count = ec_shape_count(own.shape);
    g_autofree float *values = g_memdup2(own.data, count * sizeof(float));
    own.data = values;
    g_tree_remove(subject->link->tensors, name);
    try_mutant(subject, name, "missing");
    for (gsize i = 0; i < G_N_ELEMENTS(scales); i++)
        try_tensor(subject, name, &own, own.shape, scales[i]);
    for (guint axis = 0; axis < own.shape.rank; axis++) {
        const gsize sizes[] = {0, 1, own.shape.sizes[axis] + 1, 200 * own.shape.sizes[axis]};
        EffcodeShape shape = own.shape;
        for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
            shape.sizes[axis] = sizes[i];
            try_tensor(subject, name, &own, shape, 1);
        }
    }
    const EffcodeShape others[] = {{0},
                                   EFFCODE_SHAPE(count),
                                   EFFCODE_SHAPE(1, 1, 1, count),
                                   EFFCODE_SHAPE(count, 1, 1),
                                   EFFCODE_SHAPE(G_MAXINT, G_MAXINT, 0)};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        try_tensor(subject, name, &own, others[i], 1);
    replace_tensor(subject, name, &own, own.shape, 1);
}

static void mutate_each(const Subject *subject, GTree *parts,
                        void (*mutate)(const Subject *, const char *))
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (GTreeNode *node = g_tree_node_first(parts); node != NULL; node = g_tree_node_next(node))
        g_ptr_array_add(names, g_strdup(g_tree_node_key(node)));
    for (guint i = 0; i < names->len; i++)
        mutate(subject, names->pdata[i]);
}

static void test_mutants(gconstpointer name)
{
    g_autofree char *path = g_strconcat(FIXTURES "/", name, ".safetensors", NULL);
    g_autoptr(EffcodeModel) model = effcode_model_load(path, NULL, NULL);
    test_enter_folder();
    for (EffcodeModel *link = model; link != NULL; link = link->input) {
        const Subject subject = {name, model, link};
        mutate_each(&subject, link->settings, mutate_setting);
        if (link == model) /* an input's tensors are tried in its own fixture */
            mutate_each(&subject, link->tensors, mutate_tensor);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    test_cap_memory((gsize)2 << 30);
    g_autoptr(GPtrArray) names = test_list_fixtures();
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_strconcat("/models/", names->pdata[i], NULL);
        g_test_add_data_func(path, names->pdata[i], test_mutants);
    }
    return g_test_run();
}
