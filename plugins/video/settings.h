/* The library's settings as GObject properties. */
#pragma once

#include <effcode/setting.h>
#include <glib-object.h>

/* `owner` is the name of a type, and begins that of the enum for a choice. */
GParamSpec *ec_setting_new_property(const EffcodeSetting *setting, gconstpointer defaults,
                                    const char *owner);

double ec_value_get_number(const GValue *value);
void ec_value_set_number(GValue *value, double number);

/* A string, interned; NULL if it is empty. */
const char *ec_value_get_feature_name(const GValue *value);
