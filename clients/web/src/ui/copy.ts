import { isFramed } from "../embed/site";

/** Selects the field's text, and says whether it could be copied too. */
export async function copyFrom(field: HTMLInputElement | null): Promise<boolean> {
  field?.select();
  try {
    // The old way needs no permission from a portal's page.
    if (!(isFramed && document.execCommand("copy"))) {
      await navigator.clipboard.writeText(field?.value ?? "");
    }
    return true;
  } catch {
    return false;
  }
}
