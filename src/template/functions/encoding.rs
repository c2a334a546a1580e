//! Hashes, JSON, base64 and URIs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;
use uuid::Uuid;

use super::Reach::Whole;
use super::{Args, Entry, MANY};
use crate::json::Document;
use crate::template::limits::Fault;
use crate::template::value::Val;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("uniquestring", 1, MANY, Whole, |args| {
        Ok(unique_string(&args.texts()?.join("-")).into())
    }),
    ("guid", 1, MANY, Whole, |args| {
        let name = args.texts()?.join("-");
        Ok(Uuid::new_v5(&GUID_NAMESPACE, name.as_bytes())
            .to_string()
            .into())
    }),
    ("json", 1, 1, Whole, |args| json(args, args.text(0)?)),
    ("base64", 1, 1, Whole, |args| {
        Ok(STANDARD.encode(args.text(0)?).into())
    }),
    ("base64tostring", 1, 1, Whole, |args| {
        Ok(from_base64(args, args.text(0)?)?.into())
    }),
    ("base64tojson", 1, 1, Whole, |args| {
        json(args, &from_base64(args, args.text(0)?)?)
    }),
    ("datauri", 1, 1, Whole, |args| {
        let data = STANDARD.encode(args.text(0)?);
        Ok(format!("data:text/plain;charset=utf-8;base64,{data}").into())
    }),
    ("datauritostring", 1, 1, Whole, from_data_uri),
    ("uri", 2, 2, Whole, uri),
    ("uricomponent", 1, 1, Whole, |args| {
        Ok(utf8_percent_encode(args.text(0)?, RESERVED)
            .to_string()
            .into())
    }),
    ("uricomponenttostring", 1, 1, Whole, |args| {
        Ok(from_percent(args.text(0)?))
    }),
];

const GUID_NAMESPACE: Uuid = Uuid::from_u128(0x11fb06fb_712d_4ddd_98c7_e71bbd588830);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// A two-lane variant of MurmurHash3 that no library has, in 13 characters of base 32.
fn unique_string(text: &str) -> String {
    const C1: u32 = 0x239b_961b;
    const C2: u32 = 0xab0e_9789;
    let (mut h1, mut h2) = (0_u32, 0_u32);
    for chunk in text.as_bytes().chunks(8) {
        let mut block = [0; 8];
        block[..chunk.len()].copy_from_slice(chunk);
        let (block, is_full) = (u64::from_le_bytes(block), chunk.len() == 8);
        let (k1, k2) = (block as u32, (block >> 32) as u32);
        h1 ^= k1.wrapping_mul(C1).rotate_left(15).wrapping_mul(C2);
        if is_full {
            h1 = h1
                .rotate_left(19)
                .wrapping_add(h2)
                .wrapping_mul(5)
                .wrapping_add(0x561c_cd1b);
        }
        h2 ^= k2.wrapping_mul(C2).rotate_left(17).wrapping_mul(C1);
        if is_full {
            h2 = h2
                .rotate_left(13)
                .wrapping_add(h1)
                .wrapping_mul(5)
                .wrapping_add(0x0bca_a747);
        }
    }
    let cross = |h1: u32, h2: u32| (h1.wrapping_add(h2), h1.wrapping_add(h2).wrapping_add(h2));
    let avalanche = |h: u32| {
        let h = (h ^ (h >> 16)).wrapping_mul(0x85eb_ca6b);
        let h = (h ^ (h >> 13)).wrapping_mul(0xc2b2_ae35);
        h ^ (h >> 16)
    };
    let length = text.len() as u32;
    let (h1, h2) = cross(h1 ^ length, h2 ^ length);
    let (h1, h2) = cross(avalanche(h1), avalanche(h2));
    let bits = (u128::from(h2) << 33) | (u128::from(h1) << 1);
    let digit =
        |place: u32| b"abcdefghijklmnopqrstuvwxyz234567"[(bits >> (5 * place)) as usize & 31];
    (0..13).rev().map(digit).map(char::from).collect()
}

fn json(args: &Args, text: &str) -> Result<Val, Fault> {
    args.spend(text.len() / 8 + 2 * text.matches([',', '[']).count())?;
    // Microsoft's engine reads a number with a leading zero, such as a file mode, as octal.
    if let Some(Ok(octal)) = text
        .trim()
        .strip_prefix('0')
        .map(|digits| u32::from_str_radix(digits, 8))
    {
        return Ok(i64::from(octal).into());
    }
    // The parser's own message may quote the text, which may be a secret.
    let document = Document::parse("", text.as_bytes());
    let document = document.map_err(|_| args.fault("is given text that is not JSON"))?;
    Ok(Val::from_json(&document.value)?)
}

fn from_base64(args: &Args, text: &str) -> Result<String, Fault> {
    let bytes = STANDARD.decode(text.split_ascii_whitespace().collect::<String>());
    let bytes = bytes.map_err(|_| args.fault("is given text that is not base64"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Decodes as a web form is decoded, where `+` stands for a space.
fn from_percent(text: &str) -> Val {
    let spaced = text.replace('+', " ");
    percent_decode_str(&spaced)
        .decode_utf8_lossy()
        .as_ref()
        .into()
}

fn from_data_uri(args: &Args) -> Result<Val, Fault> {
    let parts = args
        .text(0)?
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(','));
    let (media, data) = parts.ok_or_else(|| args.fault("takes a `data:` URI"))?;
    if media.ends_with(";base64") {
        return Ok(from_base64(args, data)?.into());
    }
    Ok(from_percent(data))
}

fn uri(args: &Args) -> Result<Val, Fault> {
    let (base, relative) = (args.text(0)?, args.text(1)?);
    let joined = Url::parse(base).and_then(|base| base.join(relative));
    Ok(joined
        .map_err(|_| args.fault("takes an absolute URI and a relative one"))?
        .as_str()
        .into())
}
