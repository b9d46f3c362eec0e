//! The input for naga.

const LAYERS: usize = 60;

/// A fragment shader of about 1,500 lines, which lights a surface with a chain of materials.
pub(crate) fn generate() -> String {
    let layers: String = (1..=LAYERS).map(layer).collect();
    format!(
        "struct Light {{ position: vec3<f32>, range: f32, colour: vec4<f32> }}
@group(0) @binding(0) var<storage, read> lights: array<Light>;
@group(0) @binding(1) var albedo: texture_2d<f32>;
@group(0) @binding(2) var linear: sampler;

fn layer0(point: vec3<f32>, normal: vec3<f32>) -> vec4<f32> {{
    return textureSampleLevel(albedo, linear, point.xy + normal.xy, 0.0);
}}
{layers}
@fragment
fn main(@location(0) point: vec3<f32>, @location(1) normal: vec3<f32>) -> @location(0) vec4<f32> {{
    return layer{LAYERS}(point, normalize(normal));
}}
"
    )
}

fn layer(n: usize) -> String {
    let below = n - 1;
    format!(
        "
struct Material{n} {{ tint: vec4<f32>, gloss: f32, turn: mat3x3<f32> }}
@group(1) @binding({n}) var<uniform> material{n}: Material{n};

fn layer{n}(point: vec3<f32>, normal: vec3<f32>) -> vec4<f32> {{
    let facing = normalize(material{n}.turn * normal);
    var sum = vec4<f32>(0.0, 0.0, 0.0, 1.0 / {n}.0);
    for (var i = 0u; i < min(arrayLength(&lights), {n}u); i++) {{
        let light = lights[i];
        let ray = light.position - point;
        if length(ray) > light.range {{
            continue;
        }}
        var strength = max(dot(facing, normalize(ray)), 0.0);
        switch i % 3u {{
            case 0u: {{ strength = pow(strength, material{n}.gloss); }}
            case 1u: {{ strength = smoothstep(0.1, 0.9, strength); }}
            default: {{ strength /= 1.0 + dot(ray, ray); }}
        }}
        sum += light.colour * material{n}.tint * strength;
    }}
    return mix(layer{below}(point, facing), sum, clamp(sum.a, 0.0, 1.0));
}}
"
    )
}
