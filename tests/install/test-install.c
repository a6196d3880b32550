/* What `meson install` gives, used from another folder as a stranger would. */
#include "support/files.h"
#include "support/shell.h"

#define EXAMPLES "\"$EFFCODE_SOURCE\"/examples"

/* Installs under the test's folder, and leaves a file of the variables that point there. */
static void install(void)
{
    test_enter_folder();
    RUN("meson install -C \"$EFFCODE_BUILD\" --no-rebuild --quiet --destdir \"$PWD/root\"");
    RUN("lib=$(dirname $(find $PWD/root -name libeffcode.so)); "
        "bin=$(dirname $(find $PWD/root -path '*/bin/effcode')); "
        "echo export PATH=$bin:'$PATH' PKG_CONFIG_PATH=$lib/pkgconfig LIB=$lib SHARE=$bin/../share "
        "GST_PLUGIN_PATH=$lib/gstreamer-1.0 GST_REGISTRY=\"$EFFCODE_BUILD\"/installed.bin >env");
}

static void test_only_the_public_api_is_exported(void)
{
    install();
    RUN(". ./env; nm -D --defined-only -j $LIB/libeffcode.so.0 | sort >exported && "
        "cat $(find root -name '*.h') | tr '\\n' ' ' | "
        "grep -oP 'EFFCODE_API [^(;]*?\\K\\beffcode_\\w+(?=\\()' | sort | diff - exported");
    RUN(". ./env; nm -D --defined-only -j $LIB/gstreamer-1.0/libgsteffcode.so >exported && "
        "! grep -v '^gst_plugin_effcode_' exported");
}

static void test_each_header_stands_alone(void)
{
    install();
    RUN(". ./env; for h in $(find root -name '*.h'); do echo \"#include <effcode/${h##*/}>\" "
        ">${h##*/}.c; done; cc -std=c11 -Wall -Werror -fsyntax-only *.h.c "
        "$(pkg-config --cflags effcode gstreamer-1.0)");
}

static void test_examples_in_c(void)
{
    install();
    RUN(". ./env; cc " EXAMPLES "/unmix.c $(pkg-config --cflags --libs effcode) -lm -o unmix && "
        "LD_LIBRARY_PATH=$LIB ./unmix | tee said && grep -q ' 1.00 ' said && grep -q ' 0.00 ' "
        "said");
    RUN(". ./env; cc " EXAMPLES
        "/read-features.c $(pkg-config --cflags --libs effcode gstreamer-1.0) "
        "&& test $(LD_LIBRARY_PATH=$LIB ./a.out | grep -c '10 by 8 tiles, [1-9]') = 10");
}

static void test_examples_in_python(void)
{
    install();
    RUN(". ./env; test $(" EXAMPLES "/live_features.py | grep -c '(8, 10, 200): [1-9]') = 10");
    RUN(". ./env; gst-launch-1.0 -q videotestsrc pattern=ball num-buffers=10 ! "
        "video/x-raw,width=100,height=60 ! sparsecode learn=false save-model=model ! tee name=t "
        "t. ! queue ! featuresink location=codes.npy "
        "t. ! queue ! featuresink location=whitened.npy feature=whitened && " EXAMPLES
        "/read_files.py model codes.npy whitened.npy | awk '{ print } $6 > 3 { good = 1 } END { "
        "exit !good }'");
}

static void test_command_and_built_in_model(void)
{
    install();
    RUN(". ./env; effcode show $SHARE/effcode/sparse.safetensors -o atoms.png && "
        "effcode stats atoms.png --json | jq -e '.entropy_bits > 0'");
}

static void assert_completes(const char *words, const char *wanted)
{
    RUN(". ./env; . $SHARE/bash-completion/completions/effcode; COMP_WORDS=(effcode %s); "
        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _effcode effcode; echo ${COMPREPLY[*]} | grep -x "
        "-e '%s'",
        words, wanted);
}

static void test_help(void)
{
    install();
    RUN(". ./env; grep -F -e '\\-\\-sources=N' $SHARE/man/man1/effcode.1");
    assert_completes("learn spa", "sparse");
    assert_completes("learn sparse --at", "--atoms");
    assert_completes("sep", "separate");
    assert_completes("separate --sou", "--sources");
    assert_completes("separate --method = a", "auto amuse");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/install/only-the-public-api-is-exported",
                    test_only_the_public_api_is_exported);
    g_test_add_func("/install/each-header-stands-alone", test_each_header_stands_alone);
    g_test_add_func("/install/examples-in-c", test_examples_in_c);
    g_test_add_func("/install/examples-in-python", test_examples_in_python);
    g_test_add_func("/install/command-and-built-in-model", test_command_and_built_in_model);
    g_test_add_func("/install/help", test_help);
    return g_test_run();
}
