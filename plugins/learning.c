#include "learning.h"

#include <effcode/error.h>

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define DEFAULT_SAVE_INTERVAL 5.0 /* s */
#define DEFAULT_INTERVAL (GST_SECOND / 10)

/* Microseconds between the saver's looks at the clock, and at an interval that may have changed. */
#define SAVER_TICK 50000

enum {
    PROP_LEARN = 1,
    PROP_MEMORY,
    PROP_THREADS,
    PROP_SEED,
    PROP_MODEL,
    PROP_SAVE_MODEL,
    PROP_SAVE_INTERVAL,
    PROP_OVERWRITE,
    PROP_POST_MESSAGES,
    PROP_INTERVAL,
    N_PROPERTIES,
};
G_STATIC_ASSERT(N_PROPERTIES == EC_LEARNING_N_PROPERTIES);

void ec_learning_install_properties(GObjectClass *class, EcLearningSettings defaults)
{
    GParamSpec *specs[N_PROPERTIES] = {
        [PROP_LEARN] = g_param_spec_boolean("learn", "Learn", "Keep adapting", defaults.learn,
                                            EC_PARAM_ANY_TIME),
        [PROP_MEMORY] =
            g_param_spec_double("memory", "Memory", "Seconds of the past that the statistics cover",
                                0, G_MAXDOUBLE, defaults.memory, EC_PARAM_WHILE_STOPPED),
        [PROP_THREADS] = g_param_spec_uint("threads", "Threads", "Threads to use (0: one per core)",
                                           0, G_MAXINT, defaults.n_threads, EC_PARAM_WHILE_STOPPED),
        [PROP_SEED] = g_param_spec_uint("seed", "Seed", "Seed of every random choice", 0, G_MAXUINT,
                                        defaults.seed, EC_PARAM_WHILE_STOPPED),
        [PROP_MODEL] = g_param_spec_string("model", "Model", "Model file to start from", NULL,
                                           EC_PARAM_WHILE_STOPPED),
        [PROP_SAVE_MODEL] = g_param_spec_string(
            "save-model", "Save model", "Where to write the model, at intervals and at the end",
            NULL, EC_PARAM_WHILE_STOPPED),
        [PROP_SAVE_INTERVAL] = g_param_spec_double(
            "save-interval", "Save interval", "Seconds on the wall clock between saves", 0,
            G_MAXDOUBLE, DEFAULT_SAVE_INTERVAL, EC_PARAM_ANY_TIME),
        [PROP_OVERWRITE] = g_param_spec_boolean("overwrite", "Overwrite",
                                                "Let save-model replace a file that is there",
                                                FALSE, EC_PARAM_WHILE_STOPPED),
        [PROP_POST_MESSAGES] = g_param_spec_boolean("post-messages", "Post messages",
                                                    "Post an element message for each interval",
                                                    FALSE, EC_PARAM_ANY_TIME),
        [PROP_INTERVAL] =
            g_param_spec_uint64("interval", "Interval", "Nanoseconds of stream between messages", 1,
                                G_MAXINT64, DEFAULT_INTERVAL, EC_PARAM_ANY_TIME),
    };
    g_object_class_install_properties(class, N_PROPERTIES, specs);
}

GParamSpec *ec_latency_property_new(double most, double usual)
{
    return g_param_spec_double("latency", "Latency",
                               "Milliseconds of look-ahead (-1: short for a live source or a pipe, "
                               "whatever works best for a file)",
                               -1, most, usual, EC_PARAM_WHILE_STOPPED);
}

void ec_learning_init(EcLearning *self, EcLearningSettings defaults)
{
    *self = (EcLearning){
        .settings = defaults, .save_interval = DEFAULT_SAVE_INTERVAL, .interval = DEFAULT_INTERVAL};
    g_mutex_init(&self->saving);
    g_cond_init(&self->woken);
}

void ec_learning_clear(EcLearning *self)
{
    g_free(self->model);
    g_free(self->save_model);
    g_free(self->destination);
    g_mutex_clear(&self->saving);
    g_cond_clear(&self->woken);
}

/* An empty name is no name. */
static void set_path(char **path, const char *value)
{
    g_free(*path);
    *path = value != NULL && *value != '\0' ? g_strdup(value) : NULL;
}

void ec_learning_set_property(EcLearning *self, guint id, const GValue *value)
{
    switch (id) {
    case PROP_LEARN:
        self->settings.learn = g_value_get_boolean(value);
        break;
    case PROP_MEMORY:
        self->settings.memory = g_value_get_double(value);
        break;
    case PROP_THREADS:
        self->settings.n_threads = g_value_get_uint(value);
        break;
    case PROP_SEED:
        self->settings.seed = g_value_get_uint(value);
        break;
    case PROP_MODEL:
        set_path(&self->model, g_value_get_string(value));
        break;
    case PROP_SAVE_MODEL:
        set_path(&self->save_model, g_value_get_string(value));
        break;
    case PROP_SAVE_INTERVAL:
        self->save_interval = g_value_get_double(value);
        break;
    case PROP_OVERWRITE:
        self->overwrite = g_value_get_boolean(value);
        break;
    case PROP_POST_MESSAGES:
        self->post_messages = g_value_get_boolean(value);
        break;
    case PROP_INTERVAL:
        self->interval = g_value_get_uint64(value);
        break;
    }
}

void ec_learning_get_property(const EcLearning *self, guint id, GValue *value)
{
    switch (id) {
    case PROP_LEARN:
        g_value_set_boolean(value, self->settings.learn);
        break;
    case PROP_MEMORY:
        g_value_set_double(value, self->settings.memory);
        break;
    case PROP_THREADS:
        g_value_set_uint(value, self->settings.n_threads);
        break;
    case PROP_SEED:
        g_value_set_uint(value, self->settings.seed);
        break;
    case PROP_MODEL:
        g_value_set_string(value, self->model);
        break;
    case PROP_SAVE_MODEL:
        g_value_set_string(value, self->save_model);
        break;
    case PROP_SAVE_INTERVAL:
        g_value_set_double(value, self->save_interval);
        break;
    case PROP_OVERWRITE:
        g_value_set_boolean(value, self->overwrite);
        break;
    case PROP_POST_MESSAGES:
        g_value_set_boolean(value, self->post_messages);
        break;
    case PROP_INTERVAL:
        g_value_set_uint64(value, self->interval);
        break;
    }
}

static gboolean is_same_file(const char *a, const char *b)
{
    GStatBuf first;
    GStatBuf second;
    return b != NULL && g_stat(a, &first) == 0 && g_stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* NULL, or why a model cannot be saved there. */
static const char *find_obstacle(const char *path, gboolean may_replace)
{
    g_autofree char *folder = g_path_get_dirname(path);
    const gboolean exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (exists && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return "it is not a regular file";
    if (exists && !may_replace)
        return "that file is already there. Choose another name, or set overwrite=true";
    return g_access(folder, W_OK | X_OK) == 0 ? NULL : g_strerror(errno);
}

gboolean ec_learning_start(EcLearning *self, GstElement *element)
{
    GST_OBJECT_LOCK(element);
    g_autofree char *model = g_strdup(self->model);
    const gboolean overwrite = self->overwrite;
    set_path(&self->destination, self->save_model);
    GST_OBJECT_UNLOCK(element);

    const char *path = self->destination;
    const char *obstacle =
        path != NULL ? find_obstacle(path, overwrite || is_same_file(path, model)) : NULL;
    if (obstacle != NULL)
        GST_ELEMENT_ERROR(element, RESOURCE, OPEN_WRITE,
                          ("The model cannot be saved to %s: %s", path, obstacle), (NULL));
    return obstacle == NULL;
}

/* Waits for `save-interval`, with `saving` held. Returns FALSE if the run ends first. */
static gboolean wait_to_save(EcLearning *self)
{
    const gint64 start = g_get_monotonic_time();
    double interval = 0;
    do {
        if (!self->ending)
            g_cond_wait_until(&self->woken, &self->saving, g_get_monotonic_time() + SAVER_TICK);
        GST_OBJECT_LOCK(self->element);
        interval = self->save_interval * G_USEC_PER_SEC;
        GST_OBJECT_UNLOCK(self->element);
    } while (!self->ending && (double)(g_get_monotonic_time() - start) < interval);
    return !self->ending;
}

static gpointer save_at_intervals(gpointer data)
{
    EcLearning *self = data;
    gboolean has_warned = FALSE;
    g_mutex_lock(&self->saving);
    while (wait_to_save(self)) {
        g_autoptr(GError) error = NULL;
        if (!self->unsaved || self->save(self->element, self->destination, &error) || has_warned)
            continue;
        GST_ELEMENT_WARNING(self->element, RESOURCE, WRITE, ("%s", error->message),
                            ("Saving will be tried again"));
        has_warned = TRUE;
    }
    g_mutex_unlock(&self->saving);
    return NULL;
}

void ec_learning_begin_saving(EcLearning *self, GstElement *element, EcSaveFunc save)
{
    self->element = element;
    self->save = save;
    self->unsaved = FALSE;
    self->ending = FALSE;
    if (self->destination != NULL)
        self->saver = g_thread_new("effcode-save", save_at_intervals, self);
}

void ec_learning_save(EcLearning *self)
{
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&self->saving);
    if (self->saver != NULL && atomic_exchange(&self->unsaved, FALSE))
        self->save(self->element, self->destination, &error);
    g_mutex_unlock(&self->saving);
    if (error != NULL)
        GST_ELEMENT_ERROR(self->element, RESOURCE, WRITE, ("%s", error->message), (NULL));
}

void ec_learning_end_saving(EcLearning *self)
{
    if (self->saver == NULL)
        return;
    ec_learning_save(self);
    g_mutex_lock(&self->saving);
    self->ending = TRUE;
    g_cond_signal(&self->woken);
    g_mutex_unlock(&self->saving);
    g_thread_join(g_steal_pointer(&self->saver));
}

void ec_post_error(GstElement *element, const GError *error)
{
    if (error->domain != EFFCODE_ERROR || error->code == EFFCODE_ERROR_MODEL)
        GST_ELEMENT_ERROR(element, RESOURCE, OPEN_READ, ("%s", error->message), (NULL));
    else if (error->code == EFFCODE_ERROR_SETTINGS)
        GST_ELEMENT_ERROR(element, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
    else
        GST_ELEMENT_ERROR(element, STREAM, FORMAT, ("%s", error->message), (NULL));
}
