#include "browser/terminal/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/crash.h"
#include "base/ending.h"
#include "base/file.h"
#include "browser/browser.h"
#include "theme/colour.h"

/* Last, because they make macros of many common words. */
#define NCURSES_WIDECHAR 1
#include <ncurses.h>
#include <term.h>

#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l\033[?1000l"
/* How long the rest of an escape sequence may take to follow its first byte. */
#define SEQUENCE_WAIT (15 * NS_PER_MS)
#define SPLIT_SEQUENCE_WAIT (100 * NS_PER_MS)

enum { SIDE_MAX = 2000, RESCUE_WAIT_MS = 200 };

struct terminal {
    SCREEN *screen;
    FILE *keyboard;
    bool is_taken; /* it has our modes and our screen */
    bool is_utf8, has_mouse, wants_mouse;
    int colours;
    struct style styles[SET_COUNT];
    struct grid shown;
    uint8_t pending[512];
    size_t pending_count;
    uint64_t last_read;
};

/* What a signal handler needs to put the terminal back. */
static struct {
    atomic_bool is_needed;
    struct termios modes;
    char sequence[256];
    size_t length;
} rescue;

/* A terminal that takes nothing now gets the bytes from a child, when it goes on. */
static void send_rescue_later(void)
{
    long descriptors = MIN(sysconf(_SC_OPEN_MAX), 1 << 20);
    if (syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L)) /* fork() would take locks */
        return;
    for (int fd = 0; fd < descriptors; fd++)
        if (fd != STDOUT_FILENO)
            close(fd);
    sigset_t background;
    sigemptyset(&background);
    sigaddset(&background, SIGTTOU);
    sigprocmask(SIG_SETMASK, &background, NULL);
    _exit(file_write_all(STDOUT_FILENO, rescue.sequence, rescue.length));
}

static void rescue_terminal(void)
{
    if (!atomic_exchange(&rescue.is_needed, false))
        return;
    if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, RESCUE_WAIT_MS))
        file_write_all(STDOUT_FILENO, rescue.sequence, rescue.length);
    else
        send_rescue_later();
    tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
}

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return value && (intptr_t)value != -1 ? value : "";
}

static int add_to_rescue(int byte)
{
    if (rescue.length < sizeof rescue.sequence)
        rescue.sequence[rescue.length++] = (char)byte;
    return byte;
}

/* Nothing of ncurses may be called in a signal handler, so the bytes are worked out beforehand. */
static void prepare_rescue(const struct terminal *terminal)
{
    const char *const parts[] = {terminal->has_mouse ? MOUSE_OFF : "", capability("sgr0"),
                                 capability("cnorm"), capability("rmcup"), "\r\n"};
    rescue.length = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        tputs(parts[i], 1, add_to_rescue);
    crash_add_cleanup(rescue_terminal);
}

static void send_sequence(const char *sequence)
{
    file_write_all(STDOUT_FILENO, sequence, strlen(sequence));
}

static struct error *open_keyboard(int *fd)
{
    *fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                               : open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (*fd >= 0)
        return NULL;
    return error_advise(error_errno(errno, "cannot read keys from /dev/tty"),
                        "use --stdio for a text report");
}

struct error *browser_check_terminal(void)
{
    static const char cure[] = "set TERM to your terminal's type, such as xterm-256color, or use "
                               "--stdio for a text report";
    const char *name = getenv("TERM");
    if (!isatty(STDOUT_FILENO))
        return error_new("the output is not a terminal; use --stdio for a text report");
    if (!name || !*name)
        return error_new("TERM is not set; %s", cure);
    setlocale(LC_CTYPE, ""); /* here, since no other thread runs yet */
    int status;
    if (setupterm(name, STDOUT_FILENO, &status) != OK)
        return error_new("TERM=%s is not a known terminal type; %s", name, cure);
    bool can_move = *capability("cup");
    del_curterm(cur_term);
    if (!can_move)
        return error_new("TERM=%s cannot move its cursor; %s", name, cure);
    int fd;
    struct error *error = open_keyboard(&fd);
    if (!error)
        close(fd);
    return error;
}

struct error *terminal_open(bool use_colour, struct terminal **out)
{
    int fd;
    struct error *error = browser_check_terminal();
    if (error || (error = open_keyboard(&fd)))
        return error;
    MAY_BLOCK;
    tcgetattr(STDOUT_FILENO, &rescue.modes);
    FILE *keyboard = fdopen(fd, "r");
    SCREEN *screen = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
    if (!screen) {
        keyboard ? fclose(keyboard) : close(fd);
        return error_new("cannot set up the terminal; use --stdio for a text report");
    }
    struct terminal *terminal = *out = xcalloc(1, sizeof *terminal);
    terminal->screen = screen;
    terminal->keyboard = keyboard;
    terminal->is_utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
    terminal->has_mouse = *capability("kmous");
    /* Every theme needs the terminal's default colours. */
    if (use_colour && has_colors() && start_color() == OK && use_default_colors() == OK)
        terminal->colours = COLORS;
    prepare_rescue(terminal);
    rescue.is_needed = terminal->is_taken = true;
    raw();
    noecho();
    nonl();
    typeahead(-1);
    return NULL;
}

void terminal_leave(struct terminal *terminal)
{
    if (!terminal->is_taken)
        return;
    if (terminal->has_mouse && terminal->wants_mouse)
        send_sequence(MOUSE_OFF);
    MAY_BLOCK;
    endwin();
    rescue.is_needed = terminal->is_taken = false;
}

void terminal_enter(struct terminal *terminal)
{
    rescue.is_needed = terminal->is_taken = true;
    /* The refresh that resumes also resets the size, to $LINES and $COLUMNS if those are set, so
     * it must be over before terminal_begin(). */
    MAY_BLOCK;
    erase();
    refresh();
    terminal_set_mouse(terminal, terminal->wants_mouse);
    terminal_forget(terminal);
}

bool terminal_is_in_background(const struct terminal *terminal)
{
    pid_t foreground = tcgetpgrp(terminal_fd(terminal));
    return foreground > 0 && foreground != getpgrp();
}

void terminal_close(struct terminal *terminal)
{
    terminal_leave(terminal);
    delscreen(terminal->screen);
    fclose(terminal->keyboard);
    vec_free(&terminal->shown.cells);
    free(terminal);
}

void terminal_set_mouse(struct terminal *terminal, bool is_on)
{
    if (terminal->has_mouse && (is_on || terminal->wants_mouse))
        send_sequence(is_on ? MOUSE_ON : MOUSE_OFF);
    terminal->wants_mouse = is_on;
}

void terminal_copy(struct terminal *terminal, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!terminal->has_mouse) /* older terminals than those would print the sequence */
        return;
    AUTO_FREE struct buf sequence = {0};
    buf_puts(&sequence, "\033]52;c;");
    for (size_t at = 0, length = strlen(text); at < length; at += 3) {
        uint8_t group[3] = {0};
        size_t count = MIN(length - at, 3);
        memcpy(group, text + at, count);
        uint32_t bits = group[0] << 16 | group[1] << 8 | group[2];
        for (size_t i = 0; i < 4; i++)
            buf_putc(&sequence, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    buf_putc(&sequence, '\a');
    send_sequence(buf_text(&sequence));
}

/* A direct-colour terminal takes its lowest numbers, as many as "CO" says, as palette indexes, and
 * the rest as RGB. A black or a blue that low gets a green too faint to see. */
static colour direct_colour(colour value)
{
    enum { USUAL_INDEXES = 8, FAINTEST_GREEN = 0x100 };
    int indexes = MAX(tigetnum("CO"), USUAL_INDEXES);
    if (value < indexes)
        return value;
    colour rgb = (colour)colour_rgb(value);
    return rgb < indexes ? rgb | FAINTEST_GREEN : rgb;
}

void terminal_set_theme(struct terminal *terminal, const struct theme *theme)
{
    for (enum colour_set set = 0; set < SET_COUNT; set++) {
        struct style style = theme_style(theme, set, terminal->colours);
        if (terminal->colours >= COLOURS_DIRECT) {
            style.foreground = direct_colour(style.foreground);
            style.background = direct_colour(style.background);
        }
        terminal->styles[set] = style;
    }
    terminal->shown.width = -1;
}

void terminal_forget(struct terminal *terminal)
{
    clearok(curscr, TRUE);
    terminal->shown.width = -1;
}

struct canvas terminal_begin(struct terminal *terminal, struct grid *grid)
{
    struct winsize size;
    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col) {
        int height = MIN(size.ws_row, SIDE_MAX), width = MIN(size.ws_col, SIDE_MAX);
        if (is_term_resized(height, width)) {
            resize_term(height, width);
            terminal_forget(terminal);
        }
    }
    return grid_reset(grid, COLS, LINES);
}

struct look {
    attr_t attributes;
    int pair;
};

static struct look look_of(const struct terminal *terminal, const struct glyph *cell)
{
    struct style style = terminal->styles[cell->set];
    struct style ground = terminal->styles[cell->ground], normal = terminal->styles[SET_NORMAL];
    bool has_own_ground = style.background != normal.background || style.attributes & STYLE_REVERSE;
    if (!has_own_ground) {
        /* On a reversed ground, a colour of its own would show as a patch. */
        if (style.foreground == normal.foreground || style.foreground == ground.background ||
            ground.attributes & STYLE_REVERSE)
            style.foreground = ground.foreground;
        style.background = ground.background;
        style.attributes |= ground.attributes & STYLE_REVERSE;
    }
    bool is_plain = style.foreground == COLOUR_DEFAULT && style.background == COLOUR_DEFAULT;
    return (struct look){(style.attributes & STYLE_BOLD ? A_BOLD : 0) |
                             (style.attributes & STYLE_DIM ? A_DIM : 0) |
                             (style.attributes & STYLE_UNDERLINE ? A_UNDERLINE : 0) |
                             (style.attributes & STYLE_REVERSE ? A_REVERSE : 0),
                         is_plain ? 0 : MAX(alloc_pair(style.foreground, style.background), 0)};
}

static void show_row(const struct terminal *terminal, const struct glyph *cells, int width, int y)
{
    struct look look = {0};
    for (int x = 0; x < width; x++) {
        const struct glyph *cell = &cells[x];
        if (!x || cell->set != cell[-1].set || cell->ground != cell[-1].ground)
            look = look_of(terminal, cell);
        wchar_t text[] = {(wchar_t)cell->character, (wchar_t)cell->combining, 0};
        if (!terminal->is_utf8) {
            text[0] = cell->character ? (unsigned char)glyph_in_ascii(cell->character) : '?';
            text[1] = 0;
        } else if (wcwidth(text[0]) < 0) {
            text[0] = '?';
        }
        cchar_t shown;
        if (text[0] && setcchar(&shown, text, look.attributes, 0, &look.pair) == OK)
            mvadd_wch(y, x, &shown); /* in the last cell it draws, yet returns ERR */
    }
}

void terminal_show(struct terminal *terminal, const struct grid *grid)
{
    struct grid *shown = &terminal->shown;
    bool is_new = shown->width != grid->width || shown->height != grid->height;
    if (is_new)
        grid_reset(shown, grid->width, grid->height);
    bool has_changed = is_new || shown->caret_x != grid->caret_x || shown->caret_y != grid->caret_y;
    size_t row_size = grid->width * sizeof(struct glyph);
    for (int y = 0; y < grid->height; y++) {
        const struct glyph *row = grid->cells.items + y * grid->width;
        struct glyph *old = shown->cells.items + y * grid->width;
        if (is_new || memcmp(row, old, row_size)) {
            show_row(terminal, row, grid->width, y);
            memcpy(old, row, row_size);
            has_changed = true;
        }
    }
    if (!has_changed)
        return;
    shown->caret_x = grid->caret_x;
    shown->caret_y = grid->caret_y;
    /* The cursor travels unseen. Without a caret it rests in the last cell, since not every
     * terminal can hide it. */
    bool has_caret = grid->caret_x >= 0;
    MAY_BLOCK;
    curs_set(0);
    move(has_caret ? grid->caret_y : grid->height - 1, has_caret ? grid->caret_x : grid->width - 1);
    refresh();
    curs_set(has_caret);
}

int terminal_fd(const struct terminal *terminal)
{
    return fileno(terminal->keyboard);
}

bool terminal_read(struct terminal *terminal)
{
    size_t room = sizeof terminal->pending - terminal->pending_count;
    if (!room)
        return true;
    ssize_t count = read(terminal_fd(terminal), terminal->pending + terminal->pending_count, room);
    if (count <= 0)
        return count < 0 && (errno == EINTR || errno == EAGAIN);
    terminal->pending_count += count;
    terminal->last_read = clock_now();
    return true;
}

uint64_t terminal_deadline(const struct terminal *terminal)
{
    if (!terminal->pending_count)
        return UINT64_MAX;
    return terminal->last_read +
           (terminal->pending_count > 1 ? SPLIT_SEQUENCE_WAIT : SEQUENCE_WAIT);
}

static bool has_unread_bytes(const struct terminal *terminal)
{
    int count = 0;
    return !ioctl(terminal_fd(terminal), FIONREAD, &count) && count > 0;
}

bool terminal_next(struct terminal *terminal, struct input *out)
{
    if (!terminal->pending_count)
        return false;
    bool is_all = clock_now() >= terminal_deadline(terminal) && !has_unread_bytes(terminal);
    size_t taken = input_decode(terminal->pending, terminal->pending_count, is_all, out);
    out->time = terminal->last_read;
    terminal->pending_count -= taken;
    memmove(terminal->pending, terminal->pending + taken, terminal->pending_count);
    return taken;
}
