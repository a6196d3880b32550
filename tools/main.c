/* The effcode command: finds the subcommand, and turns its outcome into an exit status. */
#include <effcode/error.h>

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "blas-start.h"
#include "commands.h"
#include "console.h"
#include "options.h"

#define EXIT_USAGE 2

typedef struct {
    const char *name;
    gboolean (*run)(int argc, char **argv, GError **error);
    const char *summary;
} Command;

static const Command commands[] = {
    {"separate", separate_command, "Separate the sources that several microphones hear"},
    {"learn", learn_command, "Learn a model from video, images, sound or arrays"},
    {"apply", apply_command, "Write the features that a model gives, as an array"},
    {"denoise", filter_command, "Take the noise out of a video or an image"},
    {"whiten", filter_command, "Whiten a video or an image, with zero as mid-grey"},
    {"stats", stats_command, "Measure histograms, entropies and spectra"},
    {"synth", filter_command, "Make noise with the statistics of a video, an image or a model"},
    {"compare", compare_command, "Set linear bases side by side on held-out patches"},
    {"reproduce", reproduce_command, "Repeat a classic experiment on your own pictures"},
    {"show", show_command, "Draw what a model has learned"},
};

static void print_usage(FILE *to)
{
    g_autoptr(GString) text = g_string_new("Usage:\n  effcode COMMAND [OPTION...]\n\nCommands:\n");
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(text, "  %-10s %s\n", commands[i].name, commands[i].summary);
    g_string_append(text, "\nOptions:\n"
                          "  -h, --help     Show this, or after a command its options\n"
                          "  --version      Show the version\n");
    (void)fputs(text->str, to);
}

static int run(const Command *command, int argc, char **argv)
{
    g_autofree char *name = g_strconcat("effcode ", command->name, NULL);
    g_set_prgname(name);

    g_autoptr(GError) error = NULL;
    if (command->run(argc, argv, &error))
        return EXIT_SUCCESS;

    console_warn("%s", error->message);
    if (error->domain != G_OPTION_ERROR &&
        !g_error_matches(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS))
        return EXIT_FAILURE;
    console_warn("see '%s --help'", name);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    blas_start_finish();
    (void)setlocale(LC_CTYPE, "");

    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(argv[1], "--version")) {
        options_print_version();
        return EXIT_SUCCESS;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[1], commands[i].name))
            return run(&commands[i], argc - 1, argv + 1);
    }
    console_warn("there is no command '%s'", argv[1]);
    print_usage(stderr);
    return EXIT_USAGE;
}
