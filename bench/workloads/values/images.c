/* Drives stb's libraries: makes a picture of noise, resizes it, and encodes and decodes it. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_PERLIN_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>
#include <stb/stb_perlin.h>

enum { SIDE = 48, SMALL = 20, COLOURS = 3 };

static unsigned char file[1 << 16];
static int file_size;

static void append(void *context, void *data, int size)
{
    (void)context;
    memcpy(file + file_size, data, size);
    file_size += size;
}

static void decode(void)
{
    int width, height, colours;
    stbi_image_free(stbi_loadf_from_memory(file, file_size, &width, &height, &colours, 4));
    file_size = 0;
}

int main(void)
{
    static unsigned char large[SIDE * SIDE * COLOURS], small[SMALL * SMALL * COLOURS];
    for (int i = 0; i < SIDE * SIDE * COLOURS; i++)
        large[i] = 128 + 100 * stb_perlin_fbm_noise3(i * 0.01f, i * 0.003f, 0.5f, 2, 0.5f, 3);
    stbir_resize_uint8(large, SIDE, SIDE, 0, small, SMALL, SMALL, 0, COLOURS);
    stbi_write_png_to_func(append, NULL, SIDE, SIDE, COLOURS, large, 0);
    decode();
    stbi_write_jpg_to_func(append, NULL, SMALL, SMALL, COLOURS, small, 80);
    decode();
    stbi_write_bmp_to_func(append, NULL, SMALL, SMALL, COLOURS, small);
    decode();
    stbi_write_tga_to_func(append, NULL, SMALL, SMALL, COLOURS, small);
    decode();
    return 0;
}
