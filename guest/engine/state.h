/* What the additions keep in each JSRuntime. */

#define TRANSITIONS 512
#define EMPTY_SHAPES 64
#define REGEXP_FLAGS 8
#define HOT_PATTERNS 128
#define COMPILED_PATTERNS 32

typedef struct {
    JSShape *from, *to;
    JSAtom atom;
    int flags;
} Transition;

typedef struct {
    JSString *program, *text;
    int from;
} LastMatch;

typedef struct {
    JSString *program;
    struct Pattern *pattern;
    int heat;
    bool was_tried;
} HotPattern;

typedef struct {
    JSString *source, *program;
    int flags;
} Compiled;

typedef struct {
    void *free_blocks[JS_ARENA_BLOCK_SIZE_COUNT]; /* pool.h */
    size_t high_water;
    char *frames, *frames_top, *frames_end; /* interpreter/calls.c */
    void *script;                           /* engine.c */
    JSObject *date_parser;                  /* dates.c */
    JSShape *closure_shape;                 /* closures.c */
    int free_depth;                         /* free.c */
    uint32_t dying;                         /* interpreter/values.c */
    JSAtom regexp_flags[REGEXP_FLAGS];      /* regexp/methods.c */
    LastMatch last_match;                   /* regexp/last_match.c */
    JSString *characters[256];              /* strings.c */
    JSShape *empty_shapes[EMPTY_SHAPES];    /* shapes.c */
    Transition transitions[TRANSITIONS];
    HotPattern patterns[HOT_PATTERNS]; /* regexp/cache.c */
    Compiled compiled[COMPILED_PATTERNS];
} EngineState;
