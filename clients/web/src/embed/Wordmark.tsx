import { useState } from "preact/hooks";
import { prefix, site, siteName } from "./site";

export function Wordmark() {
  const [showsLogo, setShowsLogo] = useState(!!site.hasLogo);
  if (!showsLogo && !site.name)
    return (
      <span class="wordmark">
        <span>Card</span> <span>Clash</span>
      </span>
    );
  return (
    <span class="wordmark branded">
      {showsLogo && (
        <img
          src={`${prefix}/logo`}
          alt={site.name ? "" : siteName}
          onError={() => setShowsLogo(false)}
        />
      )}
      {site.name && <bdi>{site.name}</bdi>}
    </span>
  );
}
