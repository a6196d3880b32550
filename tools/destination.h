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

/* Refuses at once what would be refused after long work: the one file, or those in the folder that
 * may be named after `namesakes`, which are inputs or NULL. */
gboolean destination_check(const Destination *self, const Outputs *outputs,
                           const char *const *namesakes, GError **error);

/* Where a source has its own microphone. */
typedef struct {
    guint input;
    int channel; /* as --mics counts, or -1 if no other source is at this input */
} Origin;

/* Names the files in a folder after `inputs`, given the origin of each. */
void destination_name_after(const Destination *self, const Outputs *outputs, Tracks *tracks,
                            const char *const *inputs, const Origin *origins);
