/* The element around any kind of layer. Its properties come from the kind's settings. */
#pragma once

#include <gst/gst.h>

typedef struct {
    const char *name;  /* as users type it */
    const char *kind;  /* of layer */
    const char *title; /* for gst-inspect */
    /* Its work takes a small part of a frame's time, so it adds less delay to a live stream. */
    gboolean is_light;
} EcLayerElementInfo;

/* `info` must last. */
gboolean ec_layer_element_register(GstPlugin *plugin, const EcLayerElementInfo *info);
