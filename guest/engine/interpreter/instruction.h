/* A second interpreter, for functions that run hot.

   QuickJS's own is one huge function, in which Cranelift keeps even the program counter in memory, and it takes five
   bytecodes for `a = b + c`. Here that is one instruction, which names its operands: the depth of the stack is known at
   each bytecode, so a place on the stack is a slot in the frame, just as a variable is.

   Both interpreters use the same frames, and either can take over from the other between instructions. So this one
   knows only the common cases. In any other it does nothing, and the stock one runs the same bytecodes instead. */

/* A function is translated once it has run this many bytecodes for each byte of its length. */
#ifndef WARM_UP
#define WARM_UP 6
#endif

/* The most arguments and variables of a function that the loop calls, or returns from, by itself. */
#define SMALL_FRAME 16

/* How many arguments beyond those declared such a call can have. */
#define EXTRA_ARGUMENTS 3

/* How many places at the bottom of the stack can be aliases. */
#define ALIASES 8

typedef enum {
    DO_STOCK,
    /* result = b, or a constant that marks a variable as not yet initialized */
    DO_MOVE,
    DO_CLEAR,
    /* result = a, and the next slot = b */
    DO_MOVE_TWO,
    /* result = a, and c = a + b */
    DO_POST_ADD,
    /* result = a OP b */
    DO_ADD,
    DO_SUBTRACT,
    DO_MULTIPLY,
    DO_DIVIDE,
    DO_REMAINDER,
    DO_AND,
    DO_OR,
    DO_XOR,
    DO_SHIFT_LEFT,
    DO_SHIFT_RIGHT,
    DO_SHIFT_UNSIGNED,
    DO_LESS,
    DO_LESS_OR_EQUAL,
    DO_GREATER,
    DO_GREATER_OR_EQUAL,
    DO_EQUAL,
    DO_STRICT_EQUAL,
    DO_INSTANCE_OF,
    DO_HAS_PRIVATE,
    /* result = whether a is true, has one of the tags in `c`, or has the type that `c` names; or that name */
    DO_TEST,
    DO_HAS_TAG,
    DO_HAS_TYPE,
    DO_TYPE_OF,
    /* branches on a, which it drops unless its truth is `c` */
    DO_SHORT_CIRCUIT,
    /* on the variable `c` of an outer function */
    DO_GET_OUTER,
    DO_PUT_OUTER,
    DO_SET_OUTER,
    /* result = a.key, a[b], or a.#b */
    DO_GET_GLOBAL,
    DO_GET_FIELD,
    DO_GET_METHOD,
    DO_GET_LENGTH,
    DO_GET_ELEMENT,
    DO_GET_PRIVATE,
    /* a.key = b, and a[c] = b */
    DO_PUT_FIELD,
    DO_PUT_ELEMENT,
    /* a is the function, after any receiver and before its `c` arguments */
    DO_CALL,
    DO_RETURN,
    DO_JUMP,
    /* as the bytecodes of like name, on the top of the stack */
    DO_DROP,
    DO_NIP,
    DO_SWAP,
    DO_PERM3,
    DO_INSERT3,
    DO_INSERT2,
    DO_THIS,
    DO_CHECK_KEY,
    DO_CHECK_OBJECT,
    DO_NEXT_ITEM,
    /* bytecode `c` with operand `a`, which may need a call but not the stock interpreter */
    DO_HELPER,
    DO_NEW_OBJECT,
    DO_NEW_ARRAY,
    DO_DEFINE_FIELD,
} Operation;

enum {
    /* The operand is on the stack, and the instruction consumes it. Any other is a variable or a constant. */
    OWNS_A = 1,
    OWNS_B = 2,
    OWNS_C = 4,
    /* The result replaces a variable's value. */
    TO_VARIABLE = 8,
    /* DO_MOVE or DO_PUT_OUTER needs its variable to have been initialized. */
    CHECKED = 16,
    /* The result is a condition, which picks the next instruction or else may be inverted. */
    BRANCHES = 32,
    INVERTED = 64,
    HAS_RECEIVER = 128,
    /* A call first pushes `b`, as its last argument. */
    PUSHES_B = OWNS_C,
};

/* A property's name, ready to be looked up. */
typedef struct {
    JSAtom atom;
    uint32_t hash;
} Key;

typedef struct Instruction {
    uint8_t operation, flags;
    uint16_t last_index;  /* where the property was found the last time */
    int32_t result, a, c; /* slots are offsets in bytes from the first variable; arguments come before it */
    JSValue constant;
    uintptr_t b, b_mask; /* `b` is at (slots & b_mask) + b, so a constant needs no branch */
    union {
        struct {
            const struct Instruction *if_false, *if_true;
        };
        Key key;
    };
    const struct Instruction *next;
    /* For the stock interpreter: the first bytecode, the slot above the stack there, and where an error is reported. */
    uint8_t *pc, *error_pc;
    int32_t top;
    uint8_t aliases[ALIASES];
} Instruction;

typedef struct Translation {
    const Instruction **entries; /* by the offset of a bytecode */
    uint32_t frame_size;
    bool reads_argv; /* it uses its arguments as they were passed */
    bool is_small;   /* the loop itself can call it */
    bool is_export;  /* it only returns a variable of an outer function, as the getter of a bundled export does */
    Instruction instructions[];
} Translation;

typedef struct Frame {
    JSStackFrame *stack; /* `own`, unless the stock interpreter began the call */
    JSFunctionBytecode *function;
    JSVarRef **outer;
    char *slots;
    struct Frame *caller;    /* NULL if it was called from C */
    const Instruction *call; /* the call that it waits for */
    JSValueConst receiver, new_target;
    int argc;
    JSValueConst *argv;
    /* Where the stock interpreter takes over, and where it hands back: NULL once the function has ended. */
    JSValue *sp;
    bool throwing;
    const Instruction *next;
    JSValue result;
    JSStackFrame own;
    JSValue values[];
} Frame;

/* Tells the stock interpreter to go on with a Frame, which is passed in place of the function. */
#define JS_CALL_FLAG_TAKE_OVER (1 << 3)

#define VALUE_SIZE ((int)sizeof(JSValue))
#define SLOT(offset) (*(JSValue *)(slots + (offset)))
#define OPERAND_B (*(JSValue *)(((uintptr_t)slots & ip->b_mask) + ip->b))

static const Instruction *find_entry(JSContext *ctx, JSFunctionBytecode *b, JSStackFrame *sf, uint8_t *pc, JSValue *sp);
static const Instruction *run_quickly(JSRuntime *rt, Frame **current, const Instruction *ip);
static JSValue interpret(JSRuntime *rt, Frame *frame, const Instruction *ip, bool stopped);
static JSValue interpret_from(const Instruction *entry, JSStackFrame *sf, JSValueConst receiver,
                              JSValueConst new_target, int argc, JSValueConst *argv);
