#include "message/avro.h"

#include <jansson.h>

#include "base/buffer.h"
#include "base/idmap.h"
#include "base/memory.h"

enum { DEPTH_MAX = 200, TEXT_MAX = 256 * 1024, STEP_COST = 4 };

typedef struct {
    wn_idmap definitions; /* By the address of each use of a name. */
    json_t *verdicts;     /* By pair of records: true while they are being compared, as they may recur. */
    int64_t budget;
    bool has_given_up;
    const char *field; /* The innermost one at fault. */
    const char *fault;
} comparison;

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static bool may_step(comparison *self, unsigned depth)
{
    self->budget -= STEP_COST;
    self->has_given_up |= self->budget < 0 || depth > DEPTH_MAX;
    return !self->has_given_up;
}

static const char *qualify(wn_bytes space, const char *name, wn_buffer *full)
{
    if (space.len > 0 && !strchr(name, '.'))
        wn_buffer_printf(full, "%.*s.", (int)space.len, (const char *)space.data);
    wn_buffer_printf(full, "%s", name);
    return (const char *)full->data;
}

static void link_names(comparison *self, json_t *schema, wn_bytes space, json_t *names, unsigned depth);

static void link_within(comparison *self, json_t *schema, wn_bytes space, json_t *names, unsigned depth)
{
    wn_buffer full = {0};
    if (json_object_get(schema, "name")) {
        if (json_is_string(json_object_get(schema, "namespace")))
            space = wn_bytes_of(text_of(schema, "namespace"));
        const char *name = qualify(space, text_of(schema, "name"), &full);
        const char *dot = strrchr(name, '.');
        json_object_set(names, name, schema);
        space = (wn_bytes){full.data, dot ? (size_t)(dot - name) : 0};
    }
    static const char *const inner[] = {"type", "items", "values"};
    for (size_t i = 0; i < WN_COUNT(inner); i++)
        link_names(self, json_object_get(schema, inner[i]), space, names, depth + 1);
    const json_t *fields = json_object_get(schema, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        link_names(self, json_object_get(json_array_get(fields, i), "type"), space, names, depth + 1);
    wn_buffer_free(&full);
}

/* A name is defined before it is used, and means what the namespace around its use makes of it. */
static void link_names(comparison *self, json_t *schema, wn_bytes space, json_t *names, unsigned depth)
{
    self->budget -= (int64_t)(space.len / 16);
    if (!schema || !may_step(self, depth))
        return;
    for (size_t i = 0; i < json_array_size(schema); i++)
        link_names(self, json_array_get(schema, i), space, names, depth + 1);
    if (json_is_object(schema))
        link_within(self, schema, space, names, depth);
    if (!json_is_string(schema))
        return;
    wn_buffer full = {0};
    json_t *definition = json_object_get(names, qualify(space, json_string_value(schema), &full));
    if (definition || (definition = json_object_get(names, json_string_value(schema))))
        wn_idmap_put(&self->definitions, (uintptr_t)schema, definition);
    wn_buffer_free(&full);
}

static bool is_complex(const char *kind)
{
    return is(kind, "record") || is(kind, "enum") || is(kind, "fixed") || is(kind, "array") ||
           is(kind, "map");
}

/* Looks through names and wrappers, to a union, a complex type, or the name of a primitive one. */
static json_t *resolve(comparison *self, json_t *schema)
{
    for (unsigned depth = 0; may_step(self, depth); depth++) {
        json_t *inner = wn_idmap_get(&self->definitions, (uintptr_t)schema);
        if (!inner && !is_complex(text_of(schema, "type")))
            inner = json_object_get(schema, "type");
        if (!inner)
            break;
        schema = inner;
    }
    return schema;
}

static const char *kind_of(const json_t *schema)
{
    return json_is_string(schema) ? json_string_value(schema) : text_of(schema, "type");
}

static bool refuse(comparison *self, const char *fault)
{
    self->fault = fault;
    self->field = NULL;
    return false;
}

static bool reads_primitive(const char *reader, const char *writer)
{
    static const char *const numbers[] = {"int", "long", "float", "double"};
    bool is_wide_enough = false;
    for (size_t i = 0; i < WN_COUNT(numbers); i++) {
        is_wide_enough |= is(writer, numbers[i]);
        if (is(reader, numbers[i]))
            return is_wide_enough;
    }
    if (is(reader, "string") || is(reader, "bytes"))
        return is(writer, "string") || is(writer, "bytes");
    return is(reader, writer) && (is(reader, "null") || is(reader, "boolean"));
}

static bool lists(comparison *self, const json_t *texts, const json_t *text)
{
    for (size_t i = 0; i < json_array_size(texts) && self->budget-- > 0; i++)
        if (json_equal(json_array_get(texts, i), text))
            return true;
    return false;
}

static bool reads_enum(comparison *self, const json_t *reader, const json_t *writer)
{
    const json_t *symbols = json_object_get(writer, "symbols");
    for (size_t i = 0; i < json_array_size(symbols) && !json_object_get(reader, "default"); i++)
        if (!lists(self, json_object_get(reader, "symbols"), json_array_get(symbols, i)))
            return refuse(self, "lacks a symbol of an enum that has no default");
    return true;
}

/* `written` holds the writer's fields by name. */
static const json_t *counterpart_of(const json_t *field, const json_t *written)
{
    const json_t *found = json_object_get(written, text_of(field, "name"));
    const json_t *aliases = json_object_get(field, "aliases");
    for (size_t i = 0; !found && i < json_array_size(aliases); i++)
        if (json_is_string(json_array_get(aliases, i)))
            found = json_object_get(written, json_string_value(json_array_get(aliases, i)));
    return found;
}

static bool reads(comparison *self, json_t *reader, json_t *writer, unsigned depth);

static bool reads_fields(comparison *self, const json_t *fields, const json_t *writers, unsigned depth)
{
    json_t *written = json_object();
    for (size_t i = 0; i < json_array_size(writers) && may_step(self, depth); i++)
        json_object_set(written, text_of(json_array_get(writers, i), "name"), json_array_get(writers, i));
    bool is_read = true;
    for (size_t i = 0; is_read && i < json_array_size(fields) && may_step(self, depth); i++) {
        const json_t *field = json_array_get(fields, i);
        const json_t *counterpart = counterpart_of(field, written);
        self->budget -= (int64_t)json_array_size(json_object_get(field, "aliases"));
        is_read = counterpart ? reads(self, json_object_get(field, "type"),
                                      json_object_get(counterpart, "type"), depth + 1)
                              : json_object_get(field, "default") ||
                                    refuse(self, "is not always written, and has no default");
        if (!is_read && !self->field)
            self->field = text_of(field, "name");
    }
    json_decref(written);
    return is_read;
}

static bool reads_record(comparison *self, const json_t *reader, const json_t *writer, unsigned depth)
{
    wn_buffer pair = {0};
    wn_buffer_printf(&pair, "%p%p", (const void *)reader, (const void *)writer);
    const json_t *known = json_object_get(self->verdicts, (const char *)pair.data);
    bool is_read = json_is_true(known);
    if (!known) {
        json_object_set_new(self->verdicts, (const char *)pair.data, json_true());
        is_read =
            reads_fields(self, json_object_get(reader, "fields"), json_object_get(writer, "fields"), depth);
        json_object_set_new(self->verdicts, (const char *)pair.data, json_boolean(is_read));
    }
    wn_buffer_free(&pair);
    return is_read;
}

static bool reads_union(comparison *self, json_t *reader, json_t *writer, unsigned depth)
{
    if (json_is_array(writer)) {
        for (size_t i = 0; i < json_array_size(writer); i++)
            if (!reads(self, reader, json_array_get(writer, i), depth + 1))
                return false;
        return true;
    }
    for (size_t i = 0; i < json_array_size(reader) && !self->has_given_up; i++)
        if (reads(self, json_array_get(reader, i), writer, depth + 1))
            return true;
    return self->field ? false : refuse(self, "may be written as a type that is not read");
}

static bool reads(comparison *self, json_t *reader, json_t *writer, unsigned depth)
{
    reader = resolve(self, reader);
    writer = resolve(self, writer);
    if (!may_step(self, depth))
        return false;
    if (json_is_array(reader) || json_is_array(writer))
        return reads_union(self, reader, writer, depth);
    const char *kind = kind_of(reader);
    if (!is_complex(kind) || !is(kind, kind_of(writer)))
        return reads_primitive(kind, kind_of(writer)) ||
               refuse(self, "is written as a type that is not read");
    if (is(kind, "record"))
        return reads_record(self, reader, writer, depth);
    if (is(kind, "enum"))
        return reads_enum(self, reader, writer);
    if (is(kind, "fixed"))
        return json_equal(json_object_get(reader, "size"), json_object_get(writer, "size")) ||
               refuse(self, "has another size");
    const char *inner = is(kind, "array") ? "items" : "values";
    return reads(self, json_object_get(reader, inner), json_object_get(writer, inner), depth + 1);
}

static json_t *parse(comparison *self, wn_bytes text)
{
    self->budget -= (int64_t)text.len;
    self->has_given_up |= text.len > TEXT_MAX;
    json_t *schema = may_step(self, 0) && text.len > 0 ? json_loadb((const char *)text.data, text.len,
                                                                    JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                                                       : NULL;
    json_t *names = json_object();
    link_names(self, schema, (wn_bytes){0}, names, 0);
    json_decref(names);
    return schema;
}

bool wn_avro_reads(wn_bytes reader, wn_bytes writer, int64_t *budget, wn_error *fault)
{
    comparison self = {.verdicts = json_object(), .budget = *budget};
    json_t *reading = parse(&self, reader);
    json_t *writing = parse(&self, writer);
    bool is_read = reading && writing && reads(&self, reading, writing, 0);
    if (!may_step(&self, 0))
        wn_error_set(fault, WN_INCOMPATIBLE, "the definitions are too large or too deep to compare");
    else if (!reading || !writing)
        wn_error_set(fault, WN_INCOMPATIBLE, "a definition is not JSON");
    else if (!is_read && self.field)
        wn_error_set(fault, WN_INCOMPATIBLE, "the field '%.200s' %s", self.field, self.fault);
    else if (!is_read)
        wn_error_set(fault, WN_INCOMPATIBLE, "the value %s", self.fault);
    *budget = self.budget;
    wn_idmap_free(&self.definitions);
    json_decref(self.verdicts);
    json_decref(reading);
    json_decref(writing);
    return is_read && !self.has_given_up;
}
