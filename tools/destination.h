/* What the name after -o means for sound: a folder of sources, or one file. */
#pragma once

#include "media/tracks.h"

typedef struct {
    char *name;
    gboolean is_folder;
    FileType type;
    gboolean has_format; /* else the input's is kept */
    SampleFormat format;
} Destination;

/* `name` and `format` are as the user typed them, or NULL. With no name, the destination is a
 * folder in the working directory, named after `input`. */
gboolean destination_init(Destination *self, const char *name, const char *format,
                          const char *input, GError **error);
void destination_clear(Destination *self);

/* Adds the files to `outputs` and opens them. `info` describes what will be written, with the
 * input's format. `select` is the separator's. */
Tracks *destination_open(const Destination *self, Outputs *outputs, AudioInfo info, int select,
                         GError **error);

/* The extension of a file's name, from its dot on, or "". */
const char *name_extension(const char *name);
