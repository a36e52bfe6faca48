/* A list of free blocks for each size, in front of QuickJS's arenas: to allocate is to pop, and to free is to push. */

#define POOL_BLOCK_MAX (JS_ARENA_LARGE_BLOCKS_ONLY ? 0 : JS_ARENA_MAX_SMALL_SIZE - sizeof(JSMallocBlockHeader))

/* When this much has been freed, the lists go back to the arenas, so that the memory can serve another size. */
#define POOL_SLACK_MAX (1 << 20)

ALWAYS_INLINE bool pool_serves(size_t size) { return size - 1 < POOL_BLOCK_MAX; }

ALWAYS_INLINE bool pool_owns(const void *block) { return js_rc(block)->u.block_idx != JS_ARENA_FREE_NIL; }

/* Called before more memory is asked for. */
static no_inline void pool_trim(JSRuntime *rt)
{
    size_t used = rt->malloc_state.malloc_size;
    if (used + POOL_SLACK_MAX < rt->engine.high_water) {
        for (int class = 0; class < JS_ARENA_BLOCK_SIZE_COUNT; class ++) {
            for (void *block; (block = rt->engine.free_blocks[class]); js_arena_free(rt, block))
                rt->engine.free_blocks[class] = *(void **)block;
        }
    } else if (used < rt->engine.high_water) {
        return;
    }
    rt->engine.high_water = used;
}

/* As arena_new, but with every block put straight on the list. */
static void *pool_fill_from_new_arena(JSRuntime *rt, int class)
{
    size_t size = arena_block_sizes[class], count = (JS_ARENA_SIZE - sizeof(JSArena)) / size;
    JSArena *arena = rt->mf.js_malloc(rt->malloc_state.opaque, sizeof(*arena) + count * size);
    if (!arena)
        return NULL;
    *arena = (JSArena){
        .block_size_idx = class, .n_blocks = count, .n_used_blocks = count, .first_free_block = JS_ARENA_FREE_NIL};
    list_add(&arena->link, &rt->arena_state.arena_list[class]);
    void **link = &rt->engine.free_blocks[class];
#pragma unroll 4
    for (unsigned index = 0; index < count; index++) {
        JSMallocBlockHeader *header = arena_get_block(arena, index, size);
        *header = (JSMallocBlockHeader){{index}, class};
        link = *link = header->user_data;
    }
    *link = NULL;
    return rt->engine.free_blocks[class];
}

/* Takes all that is free in one arena. */
static no_inline void *pool_refill(JSRuntime *rt, int class)
{
    size_t size = arena_block_sizes[class];
    pool_trim(rt);
    struct list_head *arenas = &rt->arena_state.free_arena_list[class];
    if (list_empty(arenas))
        return pool_fill_from_new_arena(rt, class);
    JSArena *arena = list_entry(arenas->next, JSArena, free_link);
    void **link = &rt->engine.free_blocks[class];
    for (unsigned index = arena->first_free_block, next; index != JS_ARENA_FREE_NIL; index = next) {
        JSMallocBlockHeader *header = arena_get_block(arena, index, size);
        next = header->u.free_next;
        header->u.block_idx = index;
        link = *link = header->user_data;
    }
    *link = NULL;
    arena->first_free_block = JS_ARENA_FREE_NIL;
    arena->n_used_blocks = arena->n_blocks;
    list_del(&arena->free_link);
    return rt->engine.free_blocks[class];
}

ALWAYS_INLINE int pool_class(size_t size) { return arena_get_size_index(size + sizeof(JSMallocBlockHeader)); }

/* Takes a block that is at hand, if there is one. */
ALWAYS_INLINE void *pool_pop(JSRuntime *rt, int class)
{
    void *block = rt->engine.free_blocks[class];
    if (unlikely(!block))
        return NULL;
    rt->engine.free_blocks[class] = *(void **)block;
    rt->malloc_state.malloc_size += arena_block_sizes[class];
    return block;
}

ALWAYS_INLINE void *pool_take(JSRuntime *rt, size_t size)
{
    int class = pool_class(size);
    return likely(rt->engine.free_blocks[class]) || pool_refill(rt, class) ? pool_pop(rt, class) : NULL;
}

ALWAYS_INLINE void pool_give(JSRuntime *rt, void *block)
{
    int class = js_rc(block)->block_size_idx;
    *(void **)block = rt->engine.free_blocks[class];
    rt->engine.free_blocks[class] = block;
    rt->malloc_state.malloc_size -= arena_block_sizes[class];
}

/* Moves the first `used` bytes of a block, if they are few, to one of `size` that is at hand. Otherwise returns NULL.
 */
ALWAYS_INLINE void *pool_move(JSRuntime *rt, void *block, size_t used, size_t size)
{
    void *moved =
        used <= INLINE_COPY_MAX && pool_serves(size) && pool_owns(block) ? pool_pop(rt, pool_class(size)) : NULL;
    if (moved) {
        copy_bytes(moved, block, used);
        pool_give(rt, block);
    }
    return moved;
}

/* js_malloc_rt and js_free_rt, for the places where a call costs too much. */

ALWAYS_INLINE void *allocate(JSRuntime *rt, size_t size)
{
    return likely(pool_serves(size)) ? pool_take(rt, size) : js_malloc_rt(rt, size);
}

ALWAYS_INLINE void deallocate(JSRuntime *rt, void *block)
{
    if (likely(block && pool_owns(block)))
        pool_give(rt, block);
    else if (block)
        js_free_rt(rt, block);
}

static void *pool_resize(JSRuntime *rt, void *block, size_t size)
{
    size_t capacity = arena_block_sizes[js_rc(block)->block_size_idx] - sizeof(JSMallocBlockHeader);
    if (size <= capacity)
        return block;
    void *moved = allocate(rt, size);
    if (!moved)
        return NULL;
    JS_REF_COUNT(moved) = JS_REF_COUNT(block);
    JS_GC_TYPE(moved) = JS_GC_TYPE(block);
    JS_GC_MARK(moved) = JS_GC_MARK(block);
    copy_bytes(moved, block, capacity);
    pool_give(rt, block);
    return moved;
}
