#include "pipeline/language/lexer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 64

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool insitu_pipe_is_name(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]) || (length > 0 && is_digit(text[length])))
        length++;
    return length > 0 && length <= INSITU_PIPELINE_MAX_NAME && !text[length];
}

static char peek(const insitu_lexer *lexer, ptrdiff_t offset)
{
    return lexer->end - lexer->at > offset ? lexer->at[offset] : '\0';
}

/* True if a line ended. */
static bool skip_space(insitu_lexer *lexer)
{
    bool ended = false;
    bool comment = false;
    for (; lexer->at < lexer->end; lexer->at++) {
        char c = *lexer->at;
        if (c == '\n' || (c == '\r' && peek(lexer, 1) != '\n')) {
            lexer->line++;
            lexer->line_start = lexer->at + 1;
            ended = true;
            comment = false;
        } else if (c == '#') {
            comment = true;
        } else if (!comment && c != ' ' && c != '\t' && c != '\r') {
            break;
        }
    }
    return ended;
}

/* strtof sees no decimal point, since that depends on the locale. */
static double real_value(const char *text)
{
    char digits[MOST_DIGITS + 32];
    size_t count = 0;
    long exponent = 0;
    for (bool fraction = false; is_digit(*text) || *text == '.'; text++) {
        if (*text == '.') {
            fraction = true;
        } else {
            digits[count++] = *text;
            exponent -= fraction;
        }
    }
    long given = *text ? strtol(text + 1, NULL, 10) : 0;
    exponent += given > 999 ? 999 : given < -999 ? -999 : given;
    snprintf(digits + count, sizeof digits - count, "e%ld", exponent);
    return strtof(digits, NULL);
}

static void skip_digits(insitu_lexer *lexer)
{
    while (is_digit(peek(lexer, 0)))
        lexer->at++;
}

static void read_number(insitu_lexer *lexer, insitu_token *token)
{
    const char *start = lexer->at;
    bool hexadecimal = peek(lexer, 0) == '0' && peek(lexer, 1) == 'x';
    token->kind = INSITU_TOKEN_INTEGER;
    skip_digits(lexer);
    if (peek(lexer, 0) == '.' && peek(lexer, 1) != '.') {
        token->kind = INSITU_TOKEN_REAL;
        lexer->at++;
        skip_digits(lexer);
    }
    int sign = peek(lexer, 1) == '-' || peek(lexer, 1) == '+';
    if ((peek(lexer, 0) == 'e' || peek(lexer, 0) == 'E') && is_digit(peek(lexer, 1 + sign))) {
        token->kind = INSITU_TOKEN_REAL;
        lexer->at += 1 + sign;
        skip_digits(lexer);
    }
    const char *end = lexer->at;
    while (is_letter(peek(lexer, 0)) || is_digit(peek(lexer, 0)))
        lexer->at++;
    if (lexer->at - start > MOST_DIGITS)
        INSITU_MISTAKE(lexer->arena, "a number can have at most %d characters", MOST_DIGITS);
    token->text = insitu_arena_print(lexer->arena, "%.*s", (int)(lexer->at - start), start);

    char *rest = "";
    token->number = token->kind == INSITU_TOKEN_REAL
                        ? real_value(token->text)
                        : (double)strtoull(token->text, &rest, hexadecimal ? 16 : 10);
    if (*rest || (end != lexer->at && !hexadecimal))
        INSITU_MISTAKE(lexer->arena, "'%s' is not a number", token->text);
    if (token->kind == INSITU_TOKEN_REAL ? isinf(token->number) : token->number > UINT32_MAX)
        INSITU_MISTAKE(lexer->arena, "%s does not fit in 32 bits", token->text);
}

static void read_name(insitu_lexer *lexer, insitu_token *token)
{
    const char *start = lexer->at;
    while (is_letter(peek(lexer, 0)) || is_digit(peek(lexer, 0)))
        lexer->at++;
    if (lexer->at - start > INSITU_PIPELINE_MAX_NAME)
        INSITU_STOP(lexer->arena, INSITU_E_LIMIT, "a name can have at most %d characters",
                    INSITU_PIPELINE_MAX_NAME);
    token->kind = INSITU_TOKEN_NAME;
    token->text = insitu_arena_print(lexer->arena, "%.*s", (int)(lexer->at - start), start);
}

static void read_symbol(insitu_lexer *lexer, insitu_token *token)
{
    static const char *const symbols[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "..",
                                          "+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",  "~",
                                          "!",  "<",  ">",  "=",  "(",  ")",  ",",  ".",  ":"};
    unsigned char first = (unsigned char)*lexer->at;
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const char *symbol = symbols[i];
        if (symbol[0] == *lexer->at && (!symbol[1] || symbol[1] == peek(lexer, 1))) {
            token->kind = INSITU_TOKEN_SYMBOL;
            token->text = symbol;
            lexer->at += strlen(symbol);
            return;
        }
    }
    if (first > ' ' && first < 127)
        INSITU_MISTAKE(lexer->arena, "unexpected character '%c'", first);
    INSITU_MISTAKE(lexer->arena, "unexpected byte 0x%02X: outside comments, only ASCII is allowed",
                   first);
}

static insitu_token read_token(insitu_lexer *lexer)
{
    insitu_token token = {.starts_line = skip_space(lexer), .text = ""};
    token.line = lexer->line;
    token.column = (uint32_t)(lexer->at - lexer->line_start) + 1;
    insitu_token before = lexer->place;
    lexer->place = token;
    if (lexer->at == lexer->end)
        token.starts_line = true;
    else if (is_digit(*lexer->at))
        read_number(lexer, &token);
    else if (is_letter(*lexer->at))
        read_name(lexer, &token);
    else
        read_symbol(lexer, &token);
    lexer->place = before;
    return token;
}

void insitu_lexer_start(insitu_lexer *lexer, insitu_arena *arena, const char *text, size_t size)
{
    if (size > INSITU_PIPELINE_MAX_TEXT)
        INSITU_STOP(arena, INSITU_E_LIMIT, "the text is over the limit of %d bytes",
                    INSITU_PIPELINE_MAX_TEXT);
    const char *start = size >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3) ? text + 3 : text;
    *lexer = (insitu_lexer){arena, start, text + size, start, 1};
    lexer->token = read_token(lexer);
    lexer->ahead = read_token(lexer);
}

insitu_token insitu_lexer_take(insitu_lexer *lexer)
{
    lexer->place = lexer->token;
    lexer->token = lexer->ahead;
    lexer->ahead = read_token(lexer);
    return lexer->place;
}

bool insitu_token_is(const insitu_token *token, const char *text)
{
    return !strcmp(token->text, text);
}

bool insitu_lexer_accept(insitu_lexer *lexer, const char *text)
{
    if (!insitu_token_is(&lexer->token, text))
        return false;
    insitu_lexer_take(lexer);
    return true;
}

void insitu_lexer_refuse(insitu_lexer *lexer, const char *wanted)
{
    lexer->place = lexer->token;
    if (lexer->token.kind == INSITU_TOKEN_END)
        INSITU_MISTAKE(lexer->arena, "expected %s, but the text ends", wanted);
    INSITU_MISTAKE(lexer->arena, "expected %s, found '%s'", wanted, lexer->token.text);
}

void insitu_lexer_expect(insitu_lexer *lexer, const char *text)
{
    if (!insitu_lexer_accept(lexer, text))
        insitu_lexer_refuse(lexer, insitu_arena_print(lexer->arena, "'%s'", text));
}

insitu_token insitu_lexer_name(insitu_lexer *lexer, const char *wanted)
{
    if (lexer->token.kind != INSITU_TOKEN_NAME)
        insitu_lexer_refuse(lexer, wanted);
    return insitu_lexer_take(lexer);
}

double insitu_lexer_number(insitu_lexer *lexer)
{
    double sign = insitu_lexer_accept(lexer, "-") ? -1 : 1;
    if (lexer->token.kind != INSITU_TOKEN_INTEGER && lexer->token.kind != INSITU_TOKEN_REAL)
        insitu_lexer_refuse(lexer, "a number");
    return sign * insitu_lexer_take(lexer).number;
}

insitu_status insitu_lexer_locate(const insitu_lexer *lexer, const char *name, insitu_status status)
{
    if (lexer->place.line == 0)
        return INSITU_FAIL(status, "%.200s: %s", name, insitu_error_message());
    return INSITU_FAIL(status, "%.200s:%" PRIu32 ":%" PRIu32 ": %s", name, lexer->place.line,
                       lexer->place.column, insitu_error_message());
}
