#include <libavutil/log.h>

#include "media-module.h"

const MediaModule *media_module_start(void)
{
    static const MediaModule module = {separate_run, filter_run, reader_open_media};
    av_log_set_level(AV_LOG_QUIET);
    return &module;
}
