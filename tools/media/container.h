/* The packets of a media file's sound, and what its header says of them. */
#pragma once

#include <libavformat/avformat.h>

#include "media/media.h"

typedef struct {
    char *name; /* for messages */
    int fd;
    int read_failure; /* an errno value, or 0 */
    AVIOContext *io;
    AVFormatContext *format;
    AVStream *stream;
    AVPacket *ahead;    /* the next packet, unless it is empty */
    AVDictionary *tags; /* those that describe the recording, not its encoding */

    double duration;    /* seconds, perhaps a guess; 0 if unknown */
    gboolean promised;  /* the header states `duration`, so less means truncation */
    gboolean padded;    /* the last frame is padded past `duration` */
    gboolean unstamped; /* timestamps are mere counts of the packets that were found */
    gboolean numbered;  /* frames count from 0, and a damaged one takes the next good one's stamp */
    gboolean lacks_end; /* the file is known to have been cut short */
} Container;

/* `path` is a file's name, never a URL; "-" is standard input. Nothing else is opened, whatever
 * the file refers to. With `rewinds`, a pipe is first copied to a temporary file without a name. */
Container *container_open(const char *path, gboolean rewinds, GError **error);

/* Goes back to the first packet, if `io` is seekable. Only `name` and `tags` stay where they are.
 */
gboolean container_rewind(Container *self, GError **error);

void container_free(Container *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Container, container_free)

/* Reads the next packet of `stream`. Returns FALSE at the end, or with `read_failure` set. */
gboolean container_read(Container *self, AVPacket *packet);

/* Whether no packet is left. It reads one ahead to find out. */
gboolean container_is_exhausted(Container *self);
