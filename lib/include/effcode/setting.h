/* A description of one member of a params struct. Elements make their properties from these, the
 * command its options, and models their metadata, so each setting is written down once.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

typedef enum {
    EFFCODE_SETTING_FLAG,   /* a gboolean */
    EFFCODE_SETTING_COUNT,  /* a guint */
    EFFCODE_SETTING_NUMBER, /* a double */
    EFFCODE_SETTING_CHOICE, /* an enum that counts from 0 */
} EffcodeSettingType;

typedef enum {
    /* Models keep it, and where it was not chosen it takes the model's value. */
    EFFCODE_SETTING_SAVED = 1,
    /* The same, and a model with another value than was chosen is refused. */
    EFFCODE_SETTING_BINDING = 2 | EFFCODE_SETTING_SAVED,
    /* It may change between frames. */
    EFFCODE_SETTING_ANY_TIME = 4,
} EffcodeSettingFlags;

typedef struct {
    const char *name;
    const char *summary;
} EffcodeChoice;

typedef struct {
    const char *name; /* as users type it */
    const char *summary;
    EffcodeSettingType type;
    gsize offset; /* in the params struct */
    double least; /* of a count or a number */
    double most;
    const EffcodeChoice *choices; /* up to one without a name */
    guint flags;                  /* EffcodeSettingFlags */
} EffcodeSetting;

/* A value of any type travels as a double. */
EFFCODE_API double effcode_setting_get(const EffcodeSetting *self, gconstpointer params);
EFFCODE_API void effcode_setting_set(const EffcodeSetting *self, gpointer params, double value);

/* The value as users type it. */
EFFCODE_API char *effcode_setting_format(const EffcodeSetting *self, double value);

/* Both fail with EFFCODE_ERROR_SETTINGS, and say what is allowed. */
EFFCODE_API gboolean effcode_setting_check(const EffcodeSetting *self, double value,
                                           GError **error);
EFFCODE_API gboolean effcode_setting_parse(const EffcodeSetting *self, const char *text,
                                           double *value, GError **error);

G_END_DECLS
