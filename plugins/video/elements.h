#pragma once

#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE(featuresink);
GST_ELEMENT_REGISTER_DECLARE(featureview);

gboolean ec_register_video_elements(GstPlugin *plugin);
