/* No mistake or failure leaves half a file, or loses what was there. */
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#include "sandbox.h"

static void write_precious(const char *name)
{
    write_file(name, "precious", 8);
}

static void assert_precious(const char *name)
{
    g_autoptr(GBytes) bytes = read_file(name);
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), "precious", 8);
}

static void test_existing(void)
{
    save_mix(2, 0.5);
    write_precious("source-1.wav");
    write_precious("report.png");
    assert_contains(effcode(1, "separate mix.wav -o ."), "source-1.wav' exists; --force");
    assert_contains(effcode(1, "separate mix.wav --report report.png"), "'report.png' exists");
    assert_contains(effcode(1, "separate mix.wav --save-model report.png"), "'report.png' exists");
    assert_precious("source-1.wav");
    assert_precious("report.png");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav report.png source-1.wav");

    g_assert_no_errno(g_chmod("source-1.wav", 0600));
    effcode(0, "separate mix.wav -o . --force");
    sound_free(sound_load("source-1.wav"));
    GStatBuf file;
    g_assert_no_errno(g_stat("source-1.wav", &file));
    g_assert_cmphex(file.st_mode & 0777, ==, 0600);
}

static void test_never_replaced(void)
{
    save_mix(2, 0.5);
    g_autoptr(GBytes) before = read_file("mix.wav");
    g_assert_no_errno(symlink("mix.wav", "link.wav"));
    g_assert_no_errno(mkfifo("fifo.wav", 0600));
    assert_contains(effcode(1, "separate mix.wav -f -o ./mix.wav"), "is an input");
    assert_contains(effcode(1, "separate mix.wav -f -o link.wav"), "is an input");
    assert_contains(effcode(1, "separate mix.wav -f -o fifo.wav"), "not a regular file");
    assert_contains(effcode(2, "separate mix.wav -o a.wav --save-model ./a.wav"), "two outputs");
    g_autoptr(GBytes) after = read_file("mix.wav");
    g_assert_true(g_bytes_equal(before, after));
    g_assert_cmpstr(list_folder("."), ==, "fifo.wav link.wav mix.wav");
}

static void test_missing_folder(void)
{
    save_mix(2, 0.5);
    assert_contains(effcode(1, "separate mix.wav -o absent/out.wav"), "folder does not exist");
    assert_contains(effcode(1, "separate mix.wav -o a/b/ --report absent/r.png"), "absent/r.png");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav");
}

static void test_damaged_model(void)
{
    save_mix(2, 0.5);
    write_precious("model");
    assert_contains(effcode(1, "separate mix.wav --model model --save-model model"), "model");
    assert_precious("model");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav model");
}

static void test_full_disk(void)
{
    static const struct {
        const char *arguments;
        gsize room;
    } cases[] = {
        {"separate mix.wav --method amuse -f -o out.wav --threads 1", 10000},
        {"separate mix.wav --method amuse -f -o out.wav --threads 2 --latency 2000", 10000},
        {"separate mix.wav --method amuse -f -o out.wav", 4 * 10 * RATE}, /* all but the end */
        {"separate mix.wav --method amuse -o out.flac", 10000},
        {"separate mix.wav --method amuse -o folder/", 10000},
    };
    save_mix(2, 10);
    write_precious("out.wav");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GSubprocess) process = start_effcode(cases[i].arguments, cases[i].room);
        assert_contains(finish_effcode(process, NULL, 1), "File too large");
        assert_precious("out.wav");
        g_assert_cmpstr(list_folder("."), ==, "mix.wav out.wav");
    }
}

/* Gives it all but the end of mix.wav, and returns once it has begun its drafts. */
static GSubprocess *start_and_stall(const char *arguments)
{
    g_autoptr(GBytes) input = read_file("mix.wav");
    GSubprocess *process = start_effcode(arguments, 0);
    g_assert_true(g_output_stream_write_all(g_subprocess_get_stdin_pipe(process),
                                            g_bytes_get_data(input, NULL),
                                            g_bytes_get_size(input) - 100, NULL, NULL, NULL));
    while (strstr(list_folder("."), ".effcode-") == NULL)
        g_usleep(1000);
    return process;
}

static void test_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM};
    save_mix(2, 10);
    write_precious("report.png");
    for (gsize i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(GSubprocess) process =
            start_and_stall("separate - --sources 2 -f -o a/ --report report.png --latency 2000");
        g_subprocess_send_signal(process, signals[i]);
        g_assert_true(g_subprocess_wait(process, NULL, NULL));
        g_assert_cmpint(g_subprocess_get_term_sig(process), ==, signals[i]);
        assert_precious("report.png");
        g_assert_cmpstr(list_folder("."), ==, "mix.wav report.png");
    }
}

static void test_file_appears_meanwhile(void)
{
    save_mix(2, 10);
    g_autoptr(GSubprocess) process =
        start_and_stall("separate - --sources 2 --method amuse -o out.wav");
    write_precious("out.wav");
    assert_contains(finish_effcode(process, NULL, 1), "'out.wav' exists");
    assert_precious("out.wav");
}

static void test_one_thread(void)
{
    save_mix(2, 10);
    g_autoptr(GSubprocess) process = start_and_stall(
        "separate - --sources 2 --method amuse --latency 2000 --threads 1 -o out.wav");
    g_autofree char *id = g_strdup(g_subprocess_get_identifier(process));
    g_autofree char *threads = g_build_filename("/proc", id, "task", NULL);
    g_assert_cmpstr(list_folder(threads), ==, id);
    finish_effcode(process, NULL, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/safety/existing", test_existing);
    sandbox_add_test("/safety/never-replaced", test_never_replaced);
    sandbox_add_test("/safety/missing-folder", test_missing_folder);
    sandbox_add_test("/safety/damaged-model", test_damaged_model);
    sandbox_add_test("/safety/full-disk", test_full_disk);
    sandbox_add_test("/safety/signals", test_signals);
    sandbox_add_test("/safety/file-appears-meanwhile", test_file_appears_meanwhile);
    sandbox_add_test("/safety/one-thread", test_one_thread);
    return g_test_run();
}
