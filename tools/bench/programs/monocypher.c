/* Monocypher: makes an EdDSA key pair, and signs a message. */
#include <input.h>
#include <monocypher.h>

int run(void)
{
    uint8_t text[256], secret_key[64], public_key[32], signature[64];
    uint32_t sum = 0;
    fill_with_text(text, sizeof text);
    crypto_eddsa_key_pair(secret_key, public_key, text);
    crypto_eddsa_sign(signature, secret_key, text, sizeof text);
    for (int i = 0; i < 64; i++)
        sum = sum * 31 + signature[i];
    return (int)sum;
}
