#pragma once

#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE(featuresink);

gboolean ec_register_video_elements(GstPlugin *plugin);
