/* Errors. A function that can fail takes a GError. Failures of the file system arrive in
 * G_FILE_ERROR, all others in EFFCODE_ERROR. Messages are written for the person at the
 * keyboard: they name the cause and, where there is one, the remedy. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

#define EFFCODE_ERROR (effcode_error_quark())

typedef enum {
    EFFCODE_ERROR_SETTINGS, /* a parameter is out of range, or contradicts another */
    EFFCODE_ERROR_INPUT,    /* the input cannot be used with these settings */
    EFFCODE_ERROR_MODEL,    /* a model file is damaged, or does not fit the stream */
    EFFCODE_ERROR_LIMIT,    /* the job is past a stated limit */
} EffcodeError;

EFFCODE_API GQuark effcode_error_quark(void);

G_END_DECLS
