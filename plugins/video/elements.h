#pragma once

#include <gst/gst.h>

gboolean ec_register_video_elements(GstPlugin *plugin);
